"""Write every file that is derived from bot.proto. With --check, fail if one is stale."""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROTO = ROOT / "proto/nanaref_sdk/v1/bot.proto"


def derived_files() -> dict[Path, bytes]:
    plugins = Path(sysconfig.get_path("scripts"))
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "grpc_tools.protoc", f"--proto_path={ROOT / 'proto'}"]
        command += [f"--plugin={plugins}/protoc-gen-{name}" for name in ("mypy", "mypy_grpc")]
        command += [f"--{name}_out={out}" for name in ("python", "grpc_python")]
        command += [f"--{name}_out=quiet:{out}" for name in ("mypy", "mypy_grpc")]
        subprocess.run([*command, str(PROTO)], check=True)
        return {
            ROOT / "sdk" / path.relative_to(out): path.read_bytes()
            for path in Path(out).rglob("*.py*")
        }


def main() -> None:
    stale = {
        path: content
        for path, content in derived_files().items()
        if not path.exists() or path.read_bytes() != content
    }
    if stale and "--check" in sys.argv:
        names = ", ".join(str(path.relative_to(ROOT)) for path in stale)
        sys.exit(f"Stale: {names}. Run: python scripts/generate_stubs.py")
    for path, content in stale.items():
        path.write_bytes(content)


if __name__ == "__main__":
    main()
