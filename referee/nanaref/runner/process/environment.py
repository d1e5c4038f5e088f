"""A bot's environment variables. Of the referee's, it gets only those needed for a network."""

import os
from pathlib import Path

from nanaref.runner.process.system import system

CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "PIP_CERT")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_HEAP_SHARE = 0.75
_RUNTIME_MEGABYTES, _MIN_HEAP_MEGABYTES = 48, 16
_FIXED_VARIABLES = {
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONHASHSEED": "0",  # so that the iteration order of sets cannot change a seeded run
    "GRPC_VERBOSITY": "ERROR",
    "GRPC_ENABLE_FORK_SUPPORT": "0",  # its fork handlers hang a bot that forks during a call
    # A bot has one core, and a pool of threads for each core of the machine would break its limit.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}


def environment_for(scratch: Path, network: bool, memory: int) -> dict[str, str]:
    environment = _FIXED_VARIABLES | system.variables(scratch) | _heap_variables(scratch, memory)
    if network:
        inherited = _PROXIES + CERTIFICATES
        environment |= {name: os.environ[name] for name in os.environ if name.upper() in inherited}
    return environment


def _heap_variables(scratch: Path, memory: int) -> dict[str, str]:
    """Cap Java's and Node's heaps. Sized by the machine's memory, they would pass the limit."""
    megabytes = int(memory * _HEAP_SHARE) >> 20
    heap = max(_MIN_HEAP_MEGABYTES, megabytes - _RUNTIME_MEGABYTES)
    java = f'-Xmx{heap}m -Xms8m -XX:+UseSerialGC -XX:-UsePerfData "-Djava.io.tmpdir={scratch}"'
    return {"JAVA_TOOL_OPTIONS": java, "NODE_OPTIONS": f"--max-old-space-size={heap}"}
