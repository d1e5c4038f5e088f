"""Following a page of the manual."""

import os
import re
import subprocess
import sys
from pathlib import Path

from helpers import write_files


def blocks(page):
    """Each fenced block's label and text."""
    return re.findall(r"^```(.*)\n((?s:.*?))^```$", page.read_text(), re.MULTILINE)


def follow(page):
    """A block labelled with a file is saved. A command prints its lines, in which `...` is any."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = ""
    for label, text in blocks(page):
        if label.startswith(("python ", "toml ")):
            write_files(".", {label.split()[1]: text.encode()})
            continue
        for command, *shown in (part.splitlines() for part in text.split("$ ")[1:]):
            run = subprocess.run(
                command.replace("--budget 1m", "--budget 5s"),
                shell=True,
                env=os.environ | {"PATH": path},
                input="",
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            printed = run.stdout
            assert run.returncode == int(command.endswith("# exits with 1")), printed
            for line in shown:
                assert re.search(".*".join(map(re.escape, line.split("..."))), printed), printed
    return printed
