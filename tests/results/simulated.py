"""Stores of any size, filled with made-up matches."""

import dataclasses
import random

from nanaref.rating.standings import NEWEST_METHOD
from nanaref.results.model import Entrant, Status
from nanaref.results.record import Fault, FaultKind, Host, MatchRecord, Round, Timing
from nanaref.settings.declarations import Settings
from nanaref_sdk import Rules


class Simulation:
    """Each method is one transaction. A bot of skill None forfeits every match."""

    def __init__(self, store, skills, baselines=()):
        self.store, self.rng, self.skills, self.field = store, random.Random(0), {}, {}
        with store.transaction():
            store.save_settings(Settings().changed(seats=4), NEWEST_METHOD)
            self.run = store.add_run(bytes(32))
        for name, skill in skills.items():
            self.enter(name, skill, "baseline" if name in baselines else "")

    def enter(self, name, skill, role=""):
        id_ = len(self.skills) + 1
        with self.store.transaction():
            if name in self.field:
                self.store.save_entrant(dataclasses.replace(self.field[name], retired=True))
            self.field[name] = Entrant(id_, name, str(id_), Status.OK, False, role=role)
            self.store.save_entrant(self.field[name])
        self.skills[id_] = skill

    def plan(self, matches):
        ids, before = [bot.id for bot in self.field.values()], self.store.planned
        with self.store.transaction():
            lineups = [(self.rng.sample(ids, 4), 0, 0) for _ in range(matches)]
            self.store.extend_plan(self.run, lineups)
        return list(self.store.plan(after=before))

    def store_matches(self, plan):
        with self.store.transaction():
            self.store.add_matches((self._record(planned), bytes(32)) for planned in plan)

    def play(self, matches):
        self.store_matches(self.plan(matches))

    def _record(self, planned):
        skills = [self.skills[bot] for bot in planned.lineup]
        scores = tuple(max(0, round(self.rng.gauss(skill or 0, 4) / 3)) for skill in skills)
        return MatchRecord(
            id=planned.id,
            rules=Rules(),
            move_time=1.0,
            bots=(),
            seeds=(),
            rounds=(Round(bytes(63), 0, b""),),
            scores=scores,
            winners=tuple(seat for seat, score in enumerate(scores) if score == max(scores)),
            faults=tuple(
                Fault(seat, FaultKind.ERROR, 1) for seat, skill in enumerate(skills) if not skill
            ),
            host=Host("none"),
            timings=(Timing(),) * 4,
        )
