"""Finding where a C or C++ bot crashes, by building it again with its compiler's sanitizer."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePath

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.debugging import DebuggedBot
from nanaref.workbench.debug.retrace import RecordedSeat
from nanaref.workbench.debug.transcript import Transcript

_COMPILER = re.compile(r"(c\+\+|g\+\+|clang\+\+|cc|gcc|clang)(-[\d.]+)?(\.exe)?")
# With the macro, the kit lets an exception end the program, which keeps the stack that threw it.
_FLAGS = ("-g", "-O0", "-fsanitize=address", "-DNANAREF_NO_CATCH")
_OPTIONS = "handle_abort=1:handle_sigill=1:detect_leaks=0:print_legend=0:quarantine_size_mb=16"
_ERROR = re.compile(r"ERROR: AddressSanitizer: (?:attempting )?([\w-]+)(.*?)\n\n", re.DOTALL)
_FRAME = re.compile(r"#\d+ 0x\w+ in (.+?) \(?(\S+?):(\d+)")
_MAX_FRAMES, _MAX_REPORT_LENGTH = 6, 1 << 20


def has_a_sanitizer(bot: Snapshot) -> bool:
    """Whether its build is one call of a compiler that may have one."""
    build = bot.manifest.build if bot.manifest else ()
    return bool(build and _COMPILER.fullmatch(PurePath(build[0]).name))


def locate_crash(
    debugged: DebuggedBot, bot: Snapshot, recorded: RecordedSeat, own_files: Collection[str]
) -> list[str]:
    """Ask a build with the sanitizer the same decisions. Returns lines on where it fails."""
    assert bot.manifest
    bot = bot._replace(
        manifest=replace(bot.manifest, build=(*bot.manifest.build, *_FLAGS)),
        debug_variables=(("ASAN_OPTIONS", _OPTIONS),),
    )
    printed: list[str] = []
    if debugged.start(bot, Transcript(printed.append, False), has_console=False).reason:
        return ["  Its compiler has no working sanitizer, so it cannot show where."]
    specs = [recorded.spec(bot, move) for move, _, _ in recorded.decisions()]
    # This build is slow, so the last decision is first tried alone.
    for spec in [replace(specs[-1], id=1), *specs]:
        printed.clear()
        if debugged.ask(spec).fault:
            move = len(spec.opening) + 1
            if error := _ERROR.search("".join(printed)[-_MAX_REPORT_LENGTH:]):
                return [
                    f"  It finds an error ({error[1]}) at move {move}, in:",
                    *_own_frames(error[2], own_files),
                ]
            break
    return ["  That build does not show where."]


def _own_frames(stack: str, own_files: Collection[str]) -> list[str]:
    """Innermost first, without the kit's protocol and the libraries."""
    frames = []
    for function, path, line in _FRAME.findall(stack):
        named = [file for file in own_files if f"/{path}".endswith(f"/{file}")]
        if named and not path.endswith("nanaref.hpp"):
            frames.append(f"    {max(named, key=len)}:{line} in {function}")
    return list(dict.fromkeys(frames))[:_MAX_FRAMES]
