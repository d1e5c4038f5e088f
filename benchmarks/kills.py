"""What a kill would cost: the play that has gone into matches that are not stored yet.

It samples a run all the way through, so no kill is needed. Unstored decisions are turned into
seconds at the run's own rate.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import chdir

from fields import field
from nanaref.entries.discovery import find_bots
from nanaref.runner.process_runner import open_runner
from nanaref.runner.spec import MatchSpec
from nanaref.schedule.round_robin import make_schedule
from nanaref.settings.declarations import Settings
from nanaref.tournament.disqualification import Disqualifier
from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rules import Rules

FIELDS = {
    "6 quick bots": ({"quick": 6}, 5000),
    "60 quick bots": ({"quick": 60}, 1000),
    "4 bots that think for 20 ms": ({"thinkers": 4}, 40),
}


def seconds_at_risk(folder, matches_each):
    sources = find_bots([folder], print)
    with open_runner(Settings(), sources, lambda _: None) as runner:
        bots = [each.snapshot for each in runner.add_all(sources)]
        secret = make_secret("kills")
        lineups = make_schedule([matches_each] * len(bots), 4, seed=1).lineups.tolist()
        specs = [
            MatchSpec(number, Rules(), tuple(bots[at] for at in lineup), Deal(secret, number))
            for number, lineup in enumerate(lineups, 1)
        ]
        made = stored = 0
        unstored = []
        started = heard_at = time.monotonic()
        silence = 0.0
        runner.submit(specs, len(specs))
        for update in runner.results(Disqualifier()):
            silence = max(silence, time.monotonic() - heard_at)
            heard_at = time.monotonic()
            made += sum(activity.decisions for _, activity in update.activity)
            stored += sum(
                timing.decisions for record in update.records for timing in record.timings
            )
            if time.monotonic() - started > len(unstored):
                unstored.append(made - stored)
        rate = stored / (time.monotonic() - started)
    return [decisions / rate for decisions in unstored], rate, silence


def main():
    argparse.ArgumentParser(description=__doc__.splitlines()[0]).parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, (bots, matches_each) in FIELDS.items():
            at_risk, rate, silence = seconds_at_risk(field(**bots), matches_each)
            print(
                f"{name}: median {statistics.median(at_risk):.1f} s, at worst {max(at_risk):.1f} s "
                f"({rate:,.0f} decisions/s); progress stood still for at most {silence:.1f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
