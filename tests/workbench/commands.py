import re
import shlex


def suggested(text):
    """The arguments of the first `debug` command in `text`."""
    return shlex.split(re.search(r"nanaref (debug .*)", text)[1])
