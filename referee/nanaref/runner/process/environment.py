"""A bot's environment variables. It gets none of the referee's, but what a build needs online."""

import os
from pathlib import Path

from nanaref.runner.limits import HASH_SEED

CERTIFICATES = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_SHARE_FOR_A_HEAP, _RUNTIME_BYTES = 0.75, 48 << 20
_FIXED = {
    "LANG": "C.UTF-8",
    "USER": "bot",
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONHASHSEED": HASH_SEED,
    "GRPC_VERBOSITY": "ERROR",
    "GRPC_ENABLE_FORK_SUPPORT": "0",  # its fork handlers hang a bot that forks during a call
    # A bot has one core, and a pool of threads for each core of the machine would break its limit.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}


def environment_for(scratch: Path, network: bool, memory: int) -> dict[str, str]:
    passed_on = (*_PROXIES, *CERTIFICATES) if network else ()
    own = {name: value for name, value in os.environ.items() if name.upper() in passed_on}
    # Left alone, Java and Node plan their heaps by the machine's memory, and are killed for it.
    heap = max(16, int(memory * _SHARE_FOR_A_HEAP) - _RUNTIME_BYTES >> 20)
    java = f'-Xmx{heap}m -Xms8m -XX:+UseSerialGC -XX:-UsePerfData "-Djava.io.tmpdir={scratch}"'
    told = {"JAVA_TOOL_OPTIONS": java, "NODE_OPTIONS": f"--max-old-space-size={heap}"}
    return own | _FIXED | told | {"HOME": str(scratch), "TMPDIR": str(scratch)}
