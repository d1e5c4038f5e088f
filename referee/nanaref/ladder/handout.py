"""What an entrant needs at home, as one zip. It holds nothing private."""

import base64
import hashlib
import importlib.metadata
import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import nanaref_sdk
from nanaref.entries.about import read_about
from nanaref.entries.layout import is_plain_bot
from nanaref.entries.supplied import PYTHON_STARTER, manual_folder
from nanaref.errors import BadInput
from nanaref.files import real_path, write_atomically
from nanaref.ladder.manual import manual_markdown
from nanaref.ladder.rules import format_time
from nanaref.progress import OnNote
from nanaref.report.rules import rules_page
from nanaref.settings.contest import CONTEST_FILE
from nanaref.settings.contest_writer import contest_text
from nanaref.settings.declarations import FOR_A_CONTEST_FILE, Settings
from nanaref.settings.forms import closing_time
from nanaref.tournament.request import RunRequest
from nanaref_sdk.serving.loading import samples_folder

_INSTALLED = importlib.metadata.distribution("nanaref")
_WHEEL = f"nanaref-{_INSTALLED.version}-py3-none-any.whl"
# Code, and a link such as <https://example.org>, are no HTML.
_CODE_OR_A_TAG = re.compile(
    r"(^```.*?^```|`[^`\n]+`|<[\w.+-]+[:@][^\s<>]*>)|<(?=[A-Za-z/!?])", re.MULTILINE | re.DOTALL
)
_ZIP_COMMENT = b"nanaref handout"
_WHEEL_FILE = "Wheel-Version: 1.0\nGenerator: nanaref\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_README = """\
# {title}
{deadline}
Write a bot that plays the card game Nana Toridori. You need Python 3.11 or later.
Open a terminal in this folder, install nanaref, and check the starter.

On Linux or macOS:

```sh
python3 -m venv .venv && .venv/bin/pip install -q ./{wheel}
.venv/bin/nanaref check bot.py
```

On Windows, in PowerShell:

```powershell
py -m venv .venv; .venv\\Scripts\\pip install -q .\\{wheel}
.venv\\Scripts\\nanaref check bot.py
```

| File | What it is |
|---|---|
| `bot.py` | A bot that works. Make it yours, and hand it in, zipped with any files that it needs. |
| [rules.html](rules.html) | The game, with pictures, as this contest scores it. |
| [docs/tutorial.md](docs/tutorial.md) | From the starter to a better bot. |
| `contest.toml` | This contest's rules. nanaref follows them when you run it in this folder. |
| `{wheel}` | The very nanaref that runs the contest. |
{about}"""


def write_handout(bots: Path, out: Path, flags: dict[str, object], note: OnNote) -> None:
    if not bots.is_dir() or is_plain_bot(bots):
        raise BadInput(f"{bots} is no folder of bots. Make one with: nanaref init BOTS")
    if out.suffix.lower() != ".zip":
        raise BadInput(f"A handout is a zip. Give --out a name such as {out.stem}.zip.")
    if real_path(out).is_relative_to(real_path(bots)):
        raise BadInput(f"In {bots}, it would play as an entry. Give --out a place outside it.")
    if out.exists() and not (out.is_file() and out.read_bytes().endswith(_ZIP_COMMENT)):
        raise BadInput(f"{out} exists, and is not a handout. Give --out another name.")
    request = RunRequest.read(flags, FOR_A_CONTEST_FILE, bots / CONTEST_FILE)
    note(request.describe() or "It has the usual rules, since no contest.toml changes any.")
    write_atomically(out, handout(request.initial_settings.with_fixed_seats(), read_about(bots)))


def handout(settings: Settings, about: str) -> bytes:
    closes = settings.closes and format_time(closing_time("--closes", settings.closes))
    about = _CODE_OR_A_TAG.sub(lambda found: found[1] or "&lt;", about)
    readme = _README.format(
        title=settings.title or "A Nana Toridori contest",
        deadline=f"\n**The deadline is {closes}.**\n" if closes else "",
        wheel=_WHEEL,
        about=f"\n---\n\n{about}\n" if about else "",
    )
    files: dict[str, str | bytes] = {
        "README.md": readme,
        "bot.py": PYTHON_STARTER.read_bytes(),
        CONTEST_FILE: contest_text(settings),
        "rules.html": rules_page(settings),
        _WHEEL: _wheel(),
    }
    files |= {f"docs/{name}.md": text for name, text in manual_markdown(settings).items()}
    return _zipped(files, _ZIP_COMMENT)


def _wheel() -> bytes:
    """Pack the files that are running now, wherever they were installed from."""
    info = f"nanaref-{_INSTALLED.version}.dist-info"
    files = dict(_package_files())
    files[f"{info}/WHEEL"] = _WHEEL_FILE.encode()
    for name in ("METADATA", "entry_points.txt"):
        files[f"{info}/{name}"] = (_INSTALLED.read_text(name) or "").encode()
    record = [f"{name},sha256={_hash(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    return _zipped(files)


def _package_files() -> Iterator[tuple[str, bytes]]:
    folders = [
        ("nanaref", Path(__file__).parents[1]),
        ("nanaref_sdk", Path(nanaref_sdk.__file__).parent),
        ("nanaref_sdk", samples_folder().with_name("proto") / "nanaref_sdk"),  # only in a checkout
        ("nanaref/sample_bots", samples_folder()),
        ("nanaref/docs/authors", manual_folder()),
    ]
    for name, folder in folders:
        for file in sorted(folder.rglob("*")):
            inside = file.relative_to(folder)
            if file.is_file() and "__pycache__" not in inside.parts:
                yield f"{name}/{inside.as_posix()}", file.read_bytes()


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def _zipped(files: Mapping[str, str | bytes], comment: bytes = b"") -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = comment
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()
