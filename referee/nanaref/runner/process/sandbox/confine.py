"""`python confine.py PLAN COMMAND...` drops rights as `landlock.py` planned, and runs COMMAND.

It is a program of its own because a process with threads cannot safely run Python after a fork.
It starts with every bot, so it imports little.
"""

import ctypes
import json
import os
import signal
import struct
import sys

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
_PATH_BENEATH = 1
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 22, 38
_SECCOMP_MODE_FILTER = 2
_INSTRUCTION_BYTES = 8
_CAPABILITY_VERSION = 0x20080522
_NO_CAPABILITIES = bytes(24)


def call_libc(function: str, *arguments: int | bytes | None) -> int:
    """Call a function of the C library. Raises `OSError`."""
    c_arguments = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*c_arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _confine(handled: int, scopes: int, rules: list[tuple[str, int]], call_filter: str) -> None:
    call_libc("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    call_libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    attributes = struct.pack("=QQQ", handled, 0, scopes)
    ruleset = call_libc("syscall", CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in rules:
        descriptor = os.open(path, os.O_PATH)
        call_libc(
            "syscall", ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0
        )
    call_libc("syscall", RESTRICT_SELF, ruleset, 0)
    # Drop every capability, even for root.
    call_libc("capset", struct.pack("=Ii", _CAPABILITY_VERSION, 0), _NO_CAPABILITIES)
    instructions = bytes.fromhex(call_filter)
    program = ctypes.create_string_buffer(instructions)
    header = struct.pack("HP", len(instructions) // _INSTRUCTION_BYTES, ctypes.addressof(program))
    call_libc("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header, 0, 0)


if __name__ == "__main__":
    try:
        os.get_exec_path()  # it imports a module, which may soon be out of reach
        _confine(*json.loads(sys.argv[1]))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execvp(sys.argv[2], sys.argv[2:])
    except OSError as error:
        sys.exit(f"{sys.argv[2]} cannot be run confined: {error}")
