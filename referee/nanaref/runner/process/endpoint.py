"""Where a gRPC bot is to listen: on a socket file, or on loopback where there are none."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from nanaref.runner.process.system import system


class Keys(NamedTuple):
    """The secrets by which each end authenticates itself on loopback. New for each process."""

    referee: str
    bot: str


@dataclass(frozen=True)
class Endpoint:
    """The address of one gRPC bot process."""

    file: Path
    """The socket, or with `keys` the file to which the bot writes its port."""
    keys: Keys | None

    @classmethod
    def new(cls, folder: Path) -> Self:
        name = secrets.token_hex(4)
        if system.has_socket_files:
            return cls(folder / f"{name}.sock", None)
        return cls(folder / f"{name}.port", Keys(secrets.token_hex(), secrets.token_hex()))

    def variables(self) -> dict[str, str]:
        """The environment variables that tell the bot where to listen. See protocol.md."""
        if not self.keys:
            return {"NANAREF_ADDRESS": f"unix:{self.file}"}
        return {
            "NANAREF_ADDRESS": "127.0.0.1:0",
            "NANAREF_PORT_FILE": str(self.file),
            "NANAREF_REFEREE_KEY": self.keys.referee,
            "NANAREF_BOT_KEY": self.keys.bot,
        }
