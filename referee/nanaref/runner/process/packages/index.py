"""The organiser's index and folders of wheels, as the variables of uv or of pip name them."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit
from urllib.request import url2pathname

# Each of uv's variables, with the others that mean the same.
_DEFAULT_INDEX = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
_MORE_INDEXES = ("UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL")
_FIND_LINKS = ("UV_FIND_LINKS", "PIP_FIND_LINKS")
_SETTINGS = (
    ("UV_OFFLINE",),
    ("UV_INDEX_STRATEGY",),
    ("UV_SYSTEM_CERTS", "UV_NATIVE_TLS"),
    ("UV_HTTP_RETRIES",),
    ("UV_HTTP_TIMEOUT",),
    ("UV_INSECURE_HOST", "PIP_TRUSTED_HOST"),
    ("HTTPS_PROXY", "PIP_PROXY"),
    ("HTTP_PROXY", "PIP_PROXY"),
)
_CLIENT_CERTIFICATE = ("SSL_CLIENT_CERT", "PIP_CLIENT_CERT")
_TRUSTED_CERTIFICATES = ("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_TRUE_FOR_PIP = ("1", "y", "yes", "t", "true", "on")
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_AFTER_THE_HOST = re.compile(r"(https?://[^/\s`)]+)[^\s`)]*")


@dataclass(frozen=True)
class Index:
    """The sources from which uv may install packages."""

    variables: dict[str, str]
    """uv's environment. In its arguments, any user of the machine could read a password."""
    folders: list[Path]
    """What it reads on this machine."""
    has_only_folders: bool = False

    @classmethod
    def from_environment(cls) -> Self:
        variables = {names[0]: value for names in _SETTINGS if (value := _first_set(names))}
        if _sources_in("PIP_EXTRA_INDEX_URL"):  # pip looks in every index, and uv in the first
            variables.setdefault("UV_INDEX_STRATEGY", "unsafe-best-match")
        folders = []
        for names in (_DEFAULT_INDEX, _MORE_INDEXES, _FIND_LINKS):
            addresses = []
            for source in _sources_in(*names):
                folder = _as_folder(source)
                if folder is None:
                    addresses.append(source)
                elif folder.exists():
                    folders.append(folder if folder.is_dir() else folder.parent)
                    addresses.append(folder.as_uri())
            if addresses:
                kept = addresses[:1] if names is _DEFAULT_INDEX else dict.fromkeys(addresses)
                variables[names[0]] = _separator(names[0]).join(kept)
        if certificate := _first_set(_CLIENT_CERTIFICATE):
            folders.append(Path(certificate).absolute())
            variables[_CLIENT_CERTIFICATE[0]] = str(folders[-1])
        return cls(variables, folders, os.environ.get("PIP_NO_INDEX", "").lower() in _TRUE_FOR_PIP)

    def without_passwords(self) -> "Index":
        variables = {name: _CREDENTIALS.sub("", text) for name, text in self.variables.items()}
        key = variables.pop(_CLIENT_CERTIFICATE[0], None)
        folders = [folder for folder in self.folders if str(folder) != key]
        return Index(variables, folders, self.has_only_folders)

    def each_alone(self) -> Iterator[tuple[str, "Index"]]:
        """Each index that the organiser has named, with the same settings and no other source."""
        sources = (_DEFAULT_INDEX[0], _MORE_INDEXES[0], _FIND_LINKS[0], "UV_INDEX_STRATEGY")
        settings = {name: text for name, text in self.variables.items() if name not in sources}
        addresses = " ".join(self.variables.get(name, "") for name in sources[:2]).split()
        for address in addresses:
            if "http" in address and not self.has_only_folders:
                yield address, Index(settings | {sources[0]: address}, self.folders)


def trusted_certificates() -> bytes:
    """All that the organiser has told pip or uv to trust. uv reads only one such file."""
    files = []
    for path in (Path(os.environ[name]) for name in _TRUSTED_CERTIFICATES if os.environ.get(name)):
        files += sorted(path.iterdir()) if path.is_dir() else [path]
    return b"\n".join(file.read_bytes() for file in dict.fromkeys(files) if file.is_file())


def has_a_password(address: str) -> bool:
    return bool(_CREDENTIALS.search(address))


def without_secrets(text: str) -> str:
    """Cut each address down to its host. A token can be in its path as well as before the @."""
    return _AFTER_THE_HOST.sub(r"\1", _CREDENTIALS.sub("", text))


def _separator(variable: str) -> str:
    return "," if variable == "UV_FIND_LINKS" else " "


def _first_set(variables: Sequence[str]) -> str:
    return next(filter(None, map(os.environ.get, variables)), "")


def _sources_in(*variables: str) -> list[str]:
    sources = []
    for variable in variables:
        listed = os.environ.get(variable, "").replace("\n", " ").split(_separator(variable))
        sources += [source.strip() for source in listed if source.strip()]
    return sources


def _as_folder(source: str) -> Path | None:
    if source.startswith("file:"):
        return Path(url2pathname(urlsplit(source).path))
    return None if "://" in source else Path(source).absolute()
