"""Each bot's output, in a file of bounded size that is safe to print."""

from pathlib import Path

from nanaref.files import PRIVATE_FILE_MODE, PRIVATE_FOLDER_MODE
from nanaref.results.model import Entrant
from nanaref.text import file_stem, printable, size

LOGS = "logs"


def log_path(folder: Path, entrant: Entrant) -> Path:
    return folder / LOGS / f"{file_stem(entrant.entry, entrant.id)}.log"


def append_to_log(path: Path, output: bytes, max_bytes: int) -> None:
    """Append as much of `output` as fits. A full log ends with a notice, and takes no more."""
    bytes_left = max_bytes - (path.stat().st_size if path.exists() else 0)
    if not output or bytes_left < 0:
        return
    text = printable(output.decode(errors="backslashreplace")).encode()
    if len(text) > bytes_left:
        text = text[:bytes_left].decode(errors="ignore").encode()
        text += f"\n[nanaref] The log stops here, at {size(max_bytes)}.\n".encode()
    path.parent.mkdir(PRIVATE_FOLDER_MODE, exist_ok=True)
    path.touch(PRIVATE_FILE_MODE)
    with path.open("ab") as log:
        log.write(text)
