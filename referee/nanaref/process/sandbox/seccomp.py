"""A system call filter that keeps a bot on its core and in reach of suspension."""

import errno
import platform
import struct

# For each call: its number on x86-64 and on arm64, and the errno that it gets. A call with errno 0
# does nothing and reports success, so that ordinary libraries carry on.
_FILTERED = {
    "setsid": (112, 157, 0),
    "setpgid": (109, 154, 0),
    "sched_setaffinity": (203, 122, 0),
    # These can send SIGCONT to a suspended bot, or work for it meanwhile.
    "timer_create": (222, 107, errno.ENOSYS),
    "io_uring_setup": (425, 425, errno.ENOSYS),
    # These hold memory that no process is seen to own.
    "memfd_create": (319, 279, errno.ENOSYS),
    "shmget": (29, 194, errno.ENOSYS),
    "msgget": (68, 186, errno.ENOSYS),
    # The user's kernel keyring is shared across namespaces.
    "add_key": (248, 217, errno.ENOSYS),
    "request_key": (249, 218, errno.ENOSYS),
    "keyctl": (250, 219, errno.ENOSYS),
}
# For each machine: its column above, and its AUDIT_ARCH constant.
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_CALL_NUMBER_OFFSET, _ARCHITECTURE_OFFSET = 0, 4
_FIRST_X32_CALL = 0x40000000


def compiled_filter() -> bytes | None:
    """The filter as classic BPF, or None on a machine whose call numbers are not listed."""
    if platform.machine() not in _MACHINES:
        return None
    column, architecture = _MACHINES[platform.machine()]
    # An instruction is: what to do, how many to skip if true, how many if false, and its operand.
    refuse = (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_IF_EQUAL, 1, 0, architecture),
        refuse,
        (_LOAD, 0, 0, _CALL_NUMBER_OFFSET),
        (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL),
        refuse,
    ]
    for call in _FILTERED.values():
        program += [(_IF_EQUAL, 0, 1, call[column]), (_RETURN, 0, 0, _FAIL_WITH | call[2])]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
