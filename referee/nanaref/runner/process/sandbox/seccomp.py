"""System call filters, for what a sandbox cannot stop by other means."""

import errno
import platform
import struct
from collections.abc import Iterable
from typing import NamedTuple

# Each call's number on x86-64 and, if it has that call, on arm64.
_SYSCALL_TABLE = """
setsid 112 157, setpgid 109 154, sched_setaffinity 203 122, setpriority 141 140,
sched_setscheduler 144 119, sched_setparam 142 118, sched_setattr 314 274, ioprio_set 251 30,
timer_create 222 107, io_uring_setup 425 425, memfd_create 319 279, shmget 29 194, msgget 68 186,
add_key 248 217, request_key 249 218, keyctl 250 219, socket 41 198, socketpair 53 199,
connect 42 203, kill 62 129, prlimit64 302 261, unshare 272 97, truncate 76 45, open 2,
openat 257 56, openat2 437 437, chmod 90, fchmod 91 52, fchmodat 268 53, fchmodat2 452 452,
chown 92, fchown 93 55, lchown 94, fchownat 260 54, utime 132, utimes 235, futimesat 261,
utimensat 280 88, setxattr 188 5, lsetxattr 189 6, fsetxattr 190 7, setxattrat 463 463,
removexattr 197 14, lremovexattr 198 15, fremovexattr 199 16, removexattrat 466 466,
semget 64 190, semop 65 193, semtimedop 220 192, semctl 66 191, shmat 30 196, shmctl 31 195,
msgsnd 69 189, msgrcv 70 188, msgctl 71 187, mq_open 240 180, mq_unlink 241 181
"""
_SYSCALL_NUMBERS = {
    name: [*map(int, numbers)] for name, *numbers in map(str.split, _SYSCALL_TABLE.split(","))
}
# For each machine: its column above, and its AUDIT_ARCH constant.
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_CALL_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16
_FIRST_X32_CALL = 0x40000000
_ALL_BITS = 0xFFFFFFFF
# Linux's own numbers, on both machines. Python lacks some of them on other systems.
_AF_UNIX, _SOCK_STREAM, _SOCKET_TYPE_BITS = 1, 1, 3
_O_RDONLY, _O_ACCMODE, _O_TRUNC = 0, 3, 0o1000
_IGNORED = 0  # the call does nothing and reports success, so that ordinary libraries carry on


class Rule(NamedTuple):
    """`calls` fail with `error`: always, or if the masked `argument` is (or is not) `value`."""

    calls: str
    error: int
    argument: int | None = None
    value: int = 0
    mask: int = _ALL_BITS
    unless: bool = False


FOR_EVERY_SANDBOX = (
    # A bot stays on its core, in reach of suspension, and at the priority that it was given.
    Rule("setsid setpgid sched_setaffinity", _IGNORED),
    Rule("setpriority sched_setscheduler sched_setparam sched_setattr ioprio_set", _IGNORED),
    # These can send SIGCONT to a suspended bot, or work for it meanwhile.
    Rule("timer_create io_uring_setup", errno.ENOSYS),
    # These hold memory that no process is seen to own.
    Rule("memfd_create shmget msgget", errno.ENOSYS),
    # The user's kernel keyring is shared across namespaces.
    Rule("add_key request_key keyctl", errno.ENOSYS),
)
WITHOUT_NAMESPACES = (
    Rule("semget semop semtimedop semctl shmat shmctl msgsnd msgrcv msgctl", errno.ENOSYS),
    Rule("mq_open mq_unlink unshare", errno.ENOSYS),
    Rule("prlimit64", errno.EPERM, argument=0, value=0, unless=True),  # 0 is the caller
    Rule("kill", errno.EPERM, argument=0, value=_ALL_BITS),  # -1 is every process of the user
)
KEEP_FILE_ATTRIBUTES = (
    Rule("chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat", _IGNORED),
    Rule("utime utimes futimesat utimensat setxattr lsetxattr fsetxattr setxattrat", _IGNORED),
    Rule("removexattr lremovexattr fremovexattr removexattrat", _IGNORED),
)
NO_NETWORK = (Rule("socket", errno.EACCES, argument=0, value=_AF_UNIX, unless=True),)
NO_UNIX_SOCKETS = (Rule("socket", errno.EACCES, argument=0, value=_AF_UNIX),)
NO_CONNECTING = (Rule("connect", errno.EACCES),)
# A datagram goes to any address, with no connection.
_ONLY_STREAMS = Rule(
    "socket", errno.EACCES, argument=1, value=_SOCK_STREAM, mask=_SOCKET_TYPE_BITS, unless=True
)
NO_DATAGRAMS = (_ONLY_STREAMS,)
NO_DATAGRAM_PAIRS = (_ONLY_STREAMS._replace(calls="socketpair"),)
NO_TRUNCATING_BY_NAME = (
    Rule("truncate openat2", errno.ENOSYS),
    *(
        Rule(call, errno.EACCES, argument=flags, value=_O_TRUNC | mode, mask=_O_TRUNC | _O_ACCMODE)
        for call, flags in (("open", 1), ("openat", 2))
        for mode in (_O_RDONLY, _O_ACCMODE)
    ),
)


def compile_filter(rules: Iterable[Rule]) -> bytes | None:
    """The filter as classic BPF, or None on a machine whose call numbers are not listed."""
    if platform.machine() not in _MACHINES:
        return None
    column, architecture = _MACHINES[platform.machine()]
    # An instruction is: what to do, how many to skip if true, how many if false, and its operand.
    refuse = (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)
    load_call = (_LOAD, 0, 0, _CALL_NUMBER_OFFSET)
    program = [(_LOAD, 0, 0, _ARCHITECTURE_OFFSET), (_IF_EQUAL, 1, 0, architecture), refuse]
    program += [load_call, (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), refuse]
    for rule in rules:
        body = [(_RETURN, 0, 0, _FAIL_WITH | rule.error)]
        if rule.argument is not None:
            body = [
                (_LOAD, 0, 0, _ARGUMENTS_OFFSET + 8 * rule.argument),
                (_AND, 0, 0, rule.mask),
                (_IF_EQUAL, int(rule.unless), int(not rule.unless), rule.value),
                *body,
                load_call,
            ]
        for name in rule.calls.split():
            numbers = _SYSCALL_NUMBERS[name]
            if column < len(numbers):
                program += [(_IF_EQUAL, 0, len(body), numbers[column]), *body]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
