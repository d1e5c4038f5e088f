"""Writing a working bot to start from."""

from pathlib import Path

from nanaref.entries.kits import SOURCE_SUFFIXES
from nanaref.entries.layout import all_in, is_plain_bot
from nanaref.entries.supplied import PYTHON_STARTER
from nanaref.errors import BadInput
from nanaref.files import AtomicWriter
from nanaref.text import quote_path
from nanaref_sdk.serving.loading import samples_folder


def write_starter(path: Path, language: str) -> list[Path]:
    """Write a starter at `path`, replacing nothing, and return its files."""
    templates = _templates(path, language)
    for target in (*templates, path / "bot.py", path / "bot.toml"):
        if target.exists() or target.is_symlink():
            raise BadInput(f"{target} exists already, and was left as it is. Choose another PATH.")
    if path.is_file():
        raise BadInput(f"{path} is a file, and was left as it is. Choose another PATH.")
    # A bot.py or bot.toml makes one bot of its whole folder.
    folder = path.parent if path.name == "bot.py" else path
    others = list(filter(is_plain_bot, all_in(folder))) if folder.is_dir() else []
    if others:
        raise BadInput(
            f"That would make one bot of the whole folder, {others[0]} included. "
            f"Give the new bot a name, such as {folder / 'mine'}."
        )
    with AtomicWriter() as writer:
        for target, template in templates.items():
            writer.write(target, template.read_text("utf-8"))
    return list(templates)


def _templates(path: Path, language: str) -> dict[Path, Path]:
    """Map each file to write to its template."""
    if language == "python":
        return {path if path.suffix == ".py" else path / "bot.py": PYTHON_STARTER}
    if path.suffix in (".py", *SOURCE_SUFFIXES):
        name = quote_path(path.with_suffix(""))
        raise BadInput(f"A bot in that language is a folder. Try: {name} --lang {language}")
    starter = samples_folder() / "extras" / language
    return {path / file.name: file for file in all_in(starter) if file.is_file()}
