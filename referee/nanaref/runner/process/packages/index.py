"""The organiser's index and folders of wheels, as the variables of uv or of pip name them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit
from urllib.request import url2pathname

# uv's variable for each kind of source, and the variables to fall back on.
_SOURCES = {
    "UV_DEFAULT_INDEX": ("UV_INDEX_URL", "PIP_INDEX_URL"),
    "UV_INDEX": ("UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"),
    "UV_FIND_LINKS": ("PIP_FIND_LINKS",),
}
_INHERITED_VARIABLES = ("UV_OFFLINE", "UV_HTTP_RETRIES", "UV_HTTP_TIMEOUT", "UV_INDEX_STRATEGY")
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_AFTER_THE_HOST = re.compile(r"(https?://[^/\s`)]+)[^\s`)]*")


@dataclass(frozen=True)
class Index:
    """The sources from which uv may install packages."""

    variables: dict[str, str]
    """uv's environment. In its arguments, any user of the machine could read a password."""
    folders: list[Path]
    """The sources that are on this machine."""

    @classmethod
    def from_environment(cls) -> Self:
        variables = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
        folders = []
        for name, fallbacks in _SOURCES.items():
            addresses = []
            for source in _sources_in(name, *fallbacks):
                folder = _as_folder(source)
                if folder is None:
                    addresses.append(source)
                elif folder.is_dir():
                    folders.append(folder)
                    addresses.append(folder.as_uri())
            if addresses:
                variables[name] = _separator(name).join(addresses)
        return cls(variables, folders)

    def without_passwords(self) -> "Index":
        variables = {name: _CREDENTIALS.sub("", text) for name, text in self.variables.items()}
        return Index(variables, self.folders)


def without_secrets(text: str) -> str:
    """Cut each address down to its host. A token can be in its path as well as before the @."""
    return _AFTER_THE_HOST.sub(r"\1", _CREDENTIALS.sub("", text))


def _separator(variable: str) -> str:
    return "," if variable == "UV_FIND_LINKS" else " "


def _sources_in(*variables: str) -> list[str]:
    """The sources in the first of these variables that has any."""
    for variable in variables:
        listed = os.environ.get(variable, "").replace("\n", " ").split(_separator(variable))
        if sources := [source.strip() for source in listed if source.strip()]:
            return sources
    return []


def _as_folder(source: str) -> Path | None:
    if source.startswith("file:"):
        return Path(url2pathname(urlsplit(source).path))
    return None if "://" in source else Path(source).absolute()
