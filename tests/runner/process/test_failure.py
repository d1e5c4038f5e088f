"""The cause of a failed start comes first."""

from pathlib import PurePosixPath

import pytest

from helpers import BOT, refused, write_files
from nanaref.entries.hints import hint
from nanaref.runner.process.failure import diagnose_failure

IN_A_LIBRARY = """Traceback (most recent call last):
  File "/bot/bot.py", line 3, in <module>
    import brain
  File "/bot/ai/brain.py", line 9, in <module>
    load()
  File "/usr/lib/python3/json/__init__.py", line 346, in loads
    return decode(s)
s1234567.Oops: secret words"""
SYNTAX = '  File "/bot/bot.py", line 2\n    def f(\n         ^\nSyntaxError: never closed'


@pytest.mark.parametrize(
    ("output", "reason", "public"),
    [
        (SYNTAX, "SyntaxError in bot.py, line 2", "SyntaxError"),
        (IN_A_LIBRARY, "s1234567.Oops in ai/brain.py, line 9", "it raised an exception"),
        (
            "hi\nada.py has no Bot class. Add one: x",
            "ada.py has no Bot class",
            "it has no Bot class that can be used",
        ),
        (
            "/bot/bot.js:4\n  }\n  ^\n\nSyntaxError: x",
            "SyntaxError in bot.js, line 4",
            "SyntaxError",
        ),
        (
            "bot.cpp:3:5: error: expected ';'",
            "a compile error in bot.cpp, line 3",
            "a compile error",
        ),
        (
            "Bot.java:7: error: ';' expected",
            "a compile error in Bot.java, line 7",
            "a compile error",
        ),
        (
            "error[E0425]: x\n --> bot.rs:2:9",
            "a compile error in bot.rs, line 2",
            "a compile error",
        ),
        ("goodbye", "it exited", "it exited"),
    ],
)
def test_the_error_is_named_and_the_public_gets_only_its_kind(output, reason, public):
    failure = diagnose_failure("it exited", output, PurePosixPath("/bot"))
    assert (failure.reason, failure.public_reason) == (reason, public)
    assert failure.detail == output.replace("ada.py has no Bot class. ", "")


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("No such file or directory: 'data/weights.txt'", "has Data/Weights.txt"),
        (r"No such file or directory: 'C:\\Users\\ada\\Weights.txt'", "has Data/Weights.txt"),
        ("No such file or directory: 'caf\xe9'", "has cafe\u0301"),
        ("No module named 'helpers'", "has Helpers.py, which is not helpers"),
        ("No module named 'torch'", "list it in a requirements.txt"),
        ("No module named 'msvcrt'", "only on Windows"),
    ],
)
def test_a_missing_file_or_module_gets_its_near_match_or_the_way_to_provide_it(error, advice):
    folder = write_files("bot", dict.fromkeys(("Data/Weights.txt", "Helpers.py", "cafe\u0301"), ""))
    assert advice in hint(error, folder)
    assert hint("No such file or directory: 'other'", folder) == ""


def test_a_syntax_error_in_the_bots_own_file_is_the_cause():
    write_files("bots", {"unfinished.py": BOT + "def", "indented.py": BOT + "  pass\n"})
    said = refused("tournament", "bots", exit_code=1)
    assert "did not start: SyntaxError in unfinished.py, line 5." in said
    assert "did not start: IndentationError in indented.py, line 5." in said
