"""The Python API does what the commands do, quietly."""

import asyncio
import dataclasses
import inspect
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import nanaref
from helpers import BAD_BOTS, export, field, ranking, refused


def test_a_tournament_runs_quietly_from_a_thread_and_inside_an_event_loop(capfd):
    bots, heard, notes = field("bots", "dice", "greedy", "raises"), [], []
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]

    def run(matches):
        flags = {"matches": matches, "seed": 1, "move_time": "20s"}
        return nanaref.run_tournament([bots], progress=heard.append, note=notes.append, **flags)

    async def as_in_a_notebook():
        return run(6)

    with ThreadPoolExecutor() as threads:
        assert threads.submit(run, 3).result().ranking[0].matches == 3
    results = asyncio.run(as_in_a_notebook())
    assert capfd.readouterr() == ("", "")
    assert handlers == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    assert heard[-1] == nanaref.Progress("Playing", 3, 3, "100% of 3 matches")
    assert any(note.startswith("Plan: 3 bots") for note in notes)

    assert [dataclasses.asdict(bot) for bot in results.ranking] == [
        *ranking("results/bots").values()
    ]
    assert nanaref.open_results("results/bots").ranking == results.ranking
    for match, line in zip(results.matches(), export("results/bots"), strict=True):
        assert line.items() <= dataclasses.asdict(match).items()
    assert nanaref.verify(results.folder, digest=results.digest).matches == 6
    with pytest.raises(nanaref.NotVerified) as failure:
        nanaref.verify(results.folder, digest="0" * 64)
    assert "do not have the digest" in failure.value.problems[0]


def test_check_and_compare_give_their_findings_as_values(capfd):
    good, bad = nanaref.check(["sample/lowest", BAD_BOTS / "raises.py"])
    assert (good.passed, bad.passed, bad.steps[-1].name) == (True, False, "a forced lead")
    assert "IndexError" in bad.steps[-1].message
    result = nanaref.compare("sample/counter", "sample/dice", against="sample/lowest", seed=1)
    assert json.dumps(result.verdict) == '"better"'
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("call", "command"),
    [
        (lambda: nanaref.run_tournament("absent"), "tournament absent"),
        (lambda: nanaref.run_tournament("sample", matches=0), "tournament sample --matches 0"),
        (lambda: nanaref.run_tournament("sample", out="a/b"), "tournament sample --out a/b"),
        (lambda: nanaref.check("sample", move_time="soon"), "check sample --move-time soon"),
        (lambda: nanaref.compare("sample", "sample"), "compare sample sample"),
        (lambda: nanaref.open_results("absent"), "ranking absent"),
        (lambda: nanaref.verify("a"), "verify a"),
    ],
)
def test_bad_input_raises_what_the_command_prints(tmp_path, call, command):
    (tmp_path / "a").touch()
    with pytest.raises(nanaref.Error) as failure:
        call()
    assert f"{failure.value}\n" == refused(*command.split())


@pytest.mark.parametrize(
    "flags", [{"match": 4}, {"matches": "4"}, {"mode": "hard"}, {"seats": "x"}]
)
def test_a_keyword_that_no_flag_could_give_is_refused_by_name(flags):
    with pytest.raises(nanaref.BadInput, match=next(iter(flags))):
        nanaref.run_tournament("sample", **flags)


@pytest.mark.parametrize("name", [name for name in nanaref.__all__ if name.islower()])
def test_every_function_refuses_a_keyword_that_it_does_not_take(name):
    function = getattr(nanaref, name)
    parameters = inspect.signature(function).parameters.values()
    needed = {p.name: "sample/dice" for p in parameters if p.default is p.empty}
    needed.pop("flags", None)
    others = ["closes"] if name == "run_tournament" else ["closes", "finals"]
    for keyword in others:
        with pytest.raises(nanaref.BadInput, match=f"There is no option {keyword} here"):
            function(**needed, **{keyword: 3})
