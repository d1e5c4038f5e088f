"""A real ladder on the loopback address."""

import csv
import json
import re
import sys
import urllib.error
import urllib.request

from helpers import start, stdout_of, wait_until

OUT = "results/bots"
WITH_SHORT_TIMERS = """
from nanaref.__main__ import main
from nanaref.ladder import loop

loop._SECONDS_BETWEEN_SCANS = loop._SECONDS_BETWEEN_TABLES = 0.5
main()
"""


class Server:
    def __init__(self, *flags):
        program = [sys.executable, "-c", WITH_SHORT_TIMERS]
        self.process = start("serve", "bots", "--port", 0, "--matches", 24, *flags, program=program)
        self.said = ""
        self.read_until("secret link")
        self.address = re.search(r"ladder is at (\S+)/", self.said)[1]
        self.links = links()

    def read_until(self, words):
        while words not in self.said:
            line = self.process.stderr.readline()
            assert line, self.said
            self.said += line

    def bots(self):
        return {bot["name"]: bot for bot in json.loads(get(f"{self.address}/api/ranking"))["bots"]}

    def wait_for(self, name, matches=24):
        wait_until(lambda: self.bots()[name]["matches"] >= matches, self.process)

    def stop(self, how="terminate"):
        getattr(self.process, how)()
        return self.said + "".join(self.process.communicate())


def links(*flags):
    return {
        row["id"]: row["link"]
        for row in csv.DictReader(stdout_of("links", OUT, *flags).splitlines())
    }


def get(address, content=None):
    try:
        with urllib.request.urlopen(address, content) as answer:
            assert answer.headers["Referrer-Policy"] == "no-referrer"
            return answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code
