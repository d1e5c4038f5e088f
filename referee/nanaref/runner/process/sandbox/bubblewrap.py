"""Confining a bot with bubblewrap, in namespaces of its own."""

import os
import platform
import re
import shutil
import stat
import subprocess
from collections.abc import Iterable
from pathlib import Path

from nanaref.runner.limits import MAX_THREADS, MIN_FILE_BYTES
from nanaref.runner.process.group import Command, ProcessGroup
from nanaref.runner.process.sandbox import seccomp
from nanaref.runner.process.sandbox.base import Sandbox, SandboxSpec, real_paths, resolved

_CODE, _SCRATCH, _SHARED_MEMORY = Path("/bot"), Path("/tmp"), Path("/dev/shm")
_ATTACHED = Path("/run/nanaref")
_SANDBOX_PROCESSES = 2
_UNSUPPORTED_WHEN_SETUID = {"--size", "--disable-userns"}
_HOST_FILES = {
    "/etc/hosts": "127.0.0.1 localhost nanaref\n::1 localhost\n",
    "/etc/nsswitch.conf": "hosts: files\n",
}


class Bubblewrap(Sandbox):
    name = "bubblewrap"

    def __init__(self, program: str, options: set[str]) -> None:
        self._program, self._options = program, options

    def path_inside(self, spec: SandboxSpec, folder: Path) -> Path:
        mount_points = {path: _ATTACHED / name for name, path in spec.attached.items()}
        return (mount_points | {spec.code: _CODE, spec.scratch: _SCRATCH})[folder]

    def start(self, spec: SandboxSpec, command: Command) -> tuple[ProcessGroup, Path]:
        info, info_end = os.pipe()
        pass_fds = [info_end]

        def pipe_with(content: bytes) -> str:
            """The file descriptor of a pipe from which bubblewrap can read `content`."""
            reader, writer = os.pipe()
            pass_fds.append(reader)
            with os.fdopen(writer, "wb") as pipe:
                pipe.write(content)
            return str(reader)

        files = {"/etc/passwd": f"bot:x:{os.getuid()}:{os.getgid()}::{_SCRATCH}:/bin/sh\n"}
        if not spec.network:
            files |= _HOST_FILES
        with os.fdopen(info) as report:
            try:
                extras = ["--info-fd", str(info_end)]
                for name, text in files.items():
                    extras += ["--file", pipe_with(text.encode()), name]
                if call_filter := seccomp.compile_filter(seccomp.FOR_EVERY_SANDBOX):
                    extras += ["--seccomp", pipe_with(call_filter)]
                argv = self._argv(spec, command.resource_limits.scratch, extras)
                confined = command._replace(argv=[*argv, *_task_limit_command(), *command.argv])
                group = ProcessGroup(confined, spec.code, _SANDBOX_PROCESSES, pass_fds)
            finally:
                for number in pass_fds:
                    os.close(number)
            child = re.search(r'"child-pid": (\d+)', report.read())
        # With no child, bubblewrap has failed: the caller sees it end, and reads why in its log.
        root = Path(f"/proc/{child[1] if child else 0}/root")
        group.scratch_used = lambda: max(
            _bytes_used(root, _SCRATCH), _bytes_used(root, _SHARED_MEMORY)
        )
        return group, root / _SCRATCH.relative_to("/")

    def _argv(self, spec: SandboxSpec, scratch_bytes: int, extras: Iterable[str] = ()) -> list[str]:
        argv = [self._program, "--unshare-all", "--unshare-user", "--die-with-parent"]
        argv += ["--cap-drop", "ALL", "--hostname", "nanaref", "--proc", "/proc", "--dev", "/dev"]
        if "--disable-userns" in self._options:
            argv.append("--disable-userns")
        if spec.network:
            argv.append("--share-net")
        # A little more than the limit, so that a folder that is full is seen to be over it.
        size_option = (
            ["--size", str(scratch_bytes + MIN_FILE_BYTES)] if "--size" in self._options else []
        )
        for folder in (_SHARED_MEMORY, _SCRATCH):
            argv += [*size_option, "--tmpfs", str(folder)]
        argv += extras
        argv += _mount_options(spec.visible(), real_paths(spec.hidden))
        for name, folder in spec.attached.items():
            argv += ["--ro-bind", str(folder), str(_ATTACHED / name)]
        argv += ["--bind", str(spec.code), str(_CODE), "--chdir", str(_CODE / spec.start_in)]
        return [*argv, "--remount-ro", "/dev", "--remount-ro", "/", "--"]


def find_bubblewrap() -> Bubblewrap | str:
    """Return a working sandbox, or a message that says why there is none and how to get one."""
    program = shutil.which("bwrap")
    if not program:
        return "bubblewrap is missing: install it (apt or dnf install bubblewrap)."
    try:
        usage = subprocess.run([program, "--help"], capture_output=True, text=True, timeout=20)
        options = set(re.findall(r"--[\w-]+", usage.stdout))
        is_setuid = Path(program).stat().st_mode & stat.S_ISUID
        bubblewrap = Bubblewrap(
            program, options - _UNSUPPORTED_WHEN_SETUID if is_setuid else options
        )
        command = [
            *bubblewrap._argv(SandboxSpec(Path(__file__).parent, _SCRATCH), 1 << 20),
            "true",
        ]
        trial = subprocess.run(command, capture_output=True, text=True, timeout=20, env={})
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not run ({error}): install it again."
    if trial.returncode:
        return (
            f"bubblewrap is blocked ({' '.join(trial.stderr.split())}): allow user namespaces "
            "(on Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0)."
        )
    return bubblewrap


def _bytes_used(root: Path, folder: Path) -> int:
    """The bytes in use in a sandbox's writable `folder`."""
    inside = root / folder.relative_to("/")
    try:
        # For a moment after it starts, the sandbox still has the machine's own folders.
        if inside.stat().st_dev == folder.stat().st_dev:
            return 0
        usage = os.statvfs(inside)
    except OSError:
        return 0
    files = usage.f_files - usage.f_ffree
    return max((usage.f_blocks - usage.f_bfree) * usage.f_frsize, files * MIN_FILE_BYTES)


def _mount_options(readable: Iterable[Path], hidden_paths: set[Path]) -> list[str]:
    """Options that mount the readable paths and cover the hidden ones. The deepest path decides."""
    is_readable = dict.fromkeys(readable, True)
    hidden_parts = [path.parts for path in hidden_paths]
    for path in list(is_readable):
        # A hidden folder is covered under every name that a mount gives it.
        real_parts = resolved(path).parts
        depth = len(real_parts)
        for hidden in hidden_parts:
            if hidden[:depth] == real_parts:
                is_readable[path.joinpath(*hidden[depth:])] = False

    argv: list[str] = []
    covers: list[str] = []
    mounted: dict[Path, bool] = {}
    for path in sorted(is_readable):
        visible = next((mounted[parent] for parent in path.parents if parent in mounted), False)
        if is_readable[path] == visible:
            continue
        mounted[path] = is_readable[path]
        if is_readable[path]:
            argv += ["--ro-bind", str(path), str(path)]
        else:
            argv += ["--tmpfs", str(path)]
            covers += ["--remount-ro", str(path)]
    return argv + covers


def _task_limit_command() -> list[str]:
    """A prefix with which the kernel stops a fork bomb at once, for any user but root."""
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    prlimit = Path("/usr/bin/prlimit")
    # Older kernels count all of the user's tasks, and not only the sandbox's.
    if version < (5, 14) or not prlimit.exists():
        return []
    return [str(prlimit), f"--nproc={2 * MAX_THREADS}"]
