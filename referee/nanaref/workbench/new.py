"""Writing a working bot to start from."""

from pathlib import Path

from nanaref.entries.layout import is_plain_bot
from nanaref.errors import BadInput
from nanaref.files import Drafts
from nanaref.text import shell_word
from nanaref_sdk.serving.loading import samples_folder

_PYTHON_STARTER = Path(__file__).with_name("starter_bot.py")


def write_starter(path: Path, language: str) -> list[Path]:
    """Returns the files that it wrote."""
    if language != "python":
        if path.suffix in (".py", ".js", ".cpp", ".rs", ".java"):
            name = shell_word(path.with_suffix(""))
            raise BadInput(f"A bot in that language is a folder. Try: {name} --lang {language}")
        sample = samples_folder() / "extras" / language
        files = {path / file.name: file for file in sorted(sample.iterdir()) if file.is_file()}
    else:
        files = {path if path.suffix == ".py" else path / "bot.py": _PYTHON_STARTER}
    for target in (*files, path / "bot.py", path / "bot.toml"):
        if target.exists() or target.is_symlink():
            raise BadInput(f"{target} exists already, and was left as it is. Choose another PATH.")
    if path.is_file():
        raise BadInput(f"{path} is a file, and was left as it is. Choose another PATH.")
    # A bot.py or bot.toml makes one bot of its whole folder.
    folder = path.parent if path.name == "bot.py" else path
    if folder.is_dir() and (other := next(filter(is_plain_bot, sorted(folder.iterdir())), None)):
        raise BadInput(
            f"That would make one bot of the whole folder, {other} included. "
            f"Give the new bot a name, such as {folder / 'mine'}."
        )
    with Drafts() as drafts:
        for target, template in files.items():
            drafts.write(target, template.read_text("utf-8"))
    return list(files)
