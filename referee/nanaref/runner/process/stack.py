"""Python's stacks in a bot's output, as faulthandler writes them after a crash or a time-out."""

import re

_HEADING = "Stack (most recent call first):"
_FRAME = re.compile(r'^  File ".*', re.MULTILINE)
# The SDK's entry point, or the mark where Python cuts a stack short, at 100 frames.
_END_OF_BOTS_STACK = re.compile(
    r'nanaref_sdk[/\\]__main__\.py", line \d+ in main$|^  \.\.\.$', re.MULTILINE
)
_SDK_FRAME = re.compile(
    r'^(  File "(.*[/\\](nanaref_sdk|grpc)[/\\].*|<string>)", line \d+ in |Extension modules: '
    r"|Current thread's C stack trace|  Binary file |  <truncated rest of calls>"
    r"|Picked up JAVA_TOOL_OPTIONS).*\n?",
    re.MULTILINE,
)


def without_sdk_frames(output: str) -> str:
    return _SDK_FRAME.sub("", output).strip()


def bots_own_stack(output: str) -> str | None:
    """The bot's frames in the thread that plays, or None if they are not all in `output` yet."""
    for stack in output.split(_HEADING):
        if end := _END_OF_BOTS_STACK.search(stack):
            return "\n".join(_FRAME.findall(_SDK_FRAME.sub("", stack[: end.end()])))
    return None
