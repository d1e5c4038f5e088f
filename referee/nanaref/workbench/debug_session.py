"""Running a bot for `debug`. This may run on the bot's Python, so it imports no dependencies."""

import contextlib
import faulthandler
import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path

from nanaref.entries.hints import advice_on_siblings, hint
from nanaref.errors import BadInput, Error
from nanaref.files import real_path
from nanaref.progress import OnNote
from nanaref.results.record import MatchRecord
from nanaref.text import printable
from nanaref.workbench.debug_class import ClassInProcess, bot_traceback
from nanaref.workbench.retrace import retrace
from nanaref_sdk import Bot
from nanaref_sdk.serving.loading import bot_class_in
from nanaref_sdk.serving.script import FOLDER_VARIABLE, run_entry
from nanaref_sdk.serving.variants import VARIANT_VARIABLE, BadVariant, Variant


@dataclass(frozen=True)
class DebugSession:
    """A Python bot and the seat that it is to retrace.

    Its paths are text, since one Python's `Path` may not unpickle in another.
    """

    record: MatchRecord
    seat: int
    last_move: int | None
    post_mortem: bool
    typed_path: str
    entry: str
    start_in: str
    folder_name: str
    environment: dict[str, str]
    copy: str
    script: str
    original: str | None

    def run(self, say: OnNote) -> int:
        """Load the bot, retrace the seat, and return the exit status."""

        def say_with_advice(text: str) -> None:
            say(self._with_advice(text))

        # The bot runs in a copy, as in a match: what it writes must not change the entry.
        with contextlib.chdir(Path(self.copy, self.start_in)):
            bot = ClassInProcess(self._load(say), self.record, say_with_advice, self.post_mortem)
            passed = retrace(bot, self.record, self.seat, self.last_move, say)
        return 0 if passed else 1

    def _load(self, say: OnNote) -> type[Bot]:
        sys.dont_write_bytecode = True
        faulthandler.enable(all_threads=False)
        # The arguments and the script's folder are nanaref's, and not the bot's.
        del sys.argv[1:]
        if not sys.flags.safe_path:
            del sys.path[0]
        os.environ |= {FOLDER_VARIABLE: self.folder_name} | self.environment
        shown_as = Path(self.original) if self.original else None
        try:
            loaded = run_entry(Path(self.copy, self.script), shown_as)
            for remark in loaded.remarks:
                say(remark)
            return bot_class_in(loaded, Variant.parse(self.environment.get(VARIANT_VARIABLE, "")))
        except BadVariant as error:
            raise BadInput(f"{self.typed_path}: {error}") from None
        except (Exception, SystemExit) as error:
            raise Error(
                f"{self.typed_path} did not start:\n{self._with_advice(bot_traceback(error))}"
            ) from None

    def _with_advice(self, text: str) -> str:
        """Show the author's folder in place of the copy's, and append any hints."""
        if self.original:
            copied = Path(self.copy, self.script).parent
            text = text.replace(str(copied), str(real_path(Path(self.original)).parent))
        siblings = advice_on_siblings(Path(self.entry), text)
        return text + hint(text, Path(self.copy)) + siblings


def main() -> None:
    """Run the pickled session whose file is the first argument."""
    session = pickle.loads(Path(sys.argv[1]).read_bytes())
    try:
        sys.exit(session.run(lambda text: print(printable(text), flush=True)))
    except Error as error:
        print(printable(str(error)), file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)
