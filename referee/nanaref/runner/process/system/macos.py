"""What macOS does differently from other POSIX systems."""

import ctypes
import struct

import psutil

from nanaref.runner.process.system.posix import Posix

_RUSAGE_INFO_V0 = struct.Struct("=16s10Q")
_PHYS_FOOTPRINT = 8


class MacOS(Posix):
    def own_memory(self, process: psutil.Process) -> int:
        """The physical footprint, which psutil lacks. RSS leaves out compressed pages."""
        usage = ctypes.create_string_buffer(_RUSAGE_INFO_V0.size)
        if ctypes.CDLL(None).proc_pid_rusage(process.pid, 0, usage) != 0:
            return super().own_memory(process)
        return int(_RUSAGE_INFO_V0.unpack(usage.raw)[_PHYS_FOOTPRINT])
