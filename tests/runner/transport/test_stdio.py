import shutil
from pathlib import Path

import pytest

import nanaref
from helpers import ROOT, export, field, needs, needs_sandbox, write_files
from manual import blocks
from nanaref.entries.discovery import find_bots
from nanaref.runner.pool.policy import BotWork, seconds_to_play
from nanaref.runner.process_runner import open_runner
from nanaref.runner.spec import MatchSpec
from nanaref.settings.declarations import Settings
from nanaref.workbench.new import write_starter
from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rules import Rules

PROGRAMS = {"cpp": "c++", "rust": "rustc", "java": "javac", "node": "node"}
MANIFEST = 'protocol = "stdio"\nrun = "python me.py"'
BOT = """
    import json, sys, time
    for line in sys.stdin:
        [(name, call)] = json.loads(line).items()
        reply = {"protocolVersion": 1} if name == "hello" else {}
        if name == "decide":
            first = call["decisions"][0]
            move = {"discard": {}} if "offered" in first else {"play": first["legalPlays"][0]}
            reply = {"answers": [move]}
            if first["round"]:
                %s
        print(json.dumps({name: reply}), flush=True)
"""


def test_it_is_timed_and_blamed_as_over_grpc():
    deeds = {
        "fine": "print('thinking', file=sys.stderr)",
        "chatty": "print('thinking')",
        "garbled": "reply = {'answer': []}",
        "hangs": "time.sleep(60)",
        "dies": "sys.exit()",
    }
    for name, deed in deeds.items():
        write_files(f"bots/{name}", {"me.py": BOT % deed, "bot.toml": MANIFEST})
    results = nanaref.run_tournament("bots", matches=2, seats=5, move_time="500ms")
    for match in results.matches():
        assert {match.bots[fault.seat]: fault.kind for fault in match.faults} == {
            "chatty": "illegal",
            "garbled": "illegal",
            "hangs": "timeout",
            "dies": "crash",
        }
    pages = "".join(page.read_text() for page in Path("results/bots/report/bots").iterdir())
    assert pages.count("print logs on stderr") == 4  # as the cause, and in its first case
    assert "thinking" in next(Path("results/bots/logs").glob("fine*")).read_text()


def test_an_estimate_counts_what_its_decisions_cost_the_referee():
    write_files("bot", {"me.py": BOT % "pass", "bot.toml": MANIFEST})
    sources = find_bots([Path("bot")], print)
    with open_runner(Settings(jobs=1), sources, print) as runner:
        [added] = runner.add_all(sources)
        estimate = runner.seconds_to_play({added.snapshot: 4000}, 1000, move_time=0)
    assert estimate == seconds_to_play([BotWork(4000, 0, reads_packed=False)], 1000, cores=1)
    assert estimate > 2 * seconds_to_play([BotWork(4000, 0)], 1000, cores=1)


@pytest.mark.slow
def test_the_starters_build_offline_and_play_as_their_python_twin_does():
    needs_sandbox()
    for language, compiler in PROGRAMS.items():
        needs(shutil.which(compiler), compiler)
        write_starter(Path("compiled", language), language)
    # As people hand them in: grown, or with neither the kit nor bot.toml.
    grown = Path("compiled/cpp/bot.cpp").read_text() + "int two(); int known = two();"
    write_files("compiled/cpp", {"bot.cpp": grown, "more/two.cpp": "int two() { return 2; }"})
    java = "package cup;\n" + Path("compiled/java/Bot.java").read_text()
    write_files("compiled", {"java.java": java})
    Path("compiled/rust/bot.rs").rename("compiled/rust.rs")
    for language in ("java", "rust"):
        shutil.rmtree(Path("compiled", language))
    field("python", *(f"{language}=greedy" for language in PROGRAMS))
    flags = {"matches": 40, "seed": 1, "memory": "256MB", "move_time": 20}
    for folder in ("python", "compiled"):
        results = nanaref.run_tournament(field(folder, "lowest"), jobs=1, seats=5, **flags)
    assert results.ranking[-1].name == "lowest"
    assert export("results/compiled") == export("results/python")


@pytest.mark.slow
def test_each_kit_reads_its_parameter_and_its_time_and_says_any_text():
    text = r'"é\"\\ ナ"'
    says = {
        "cpp/bot.cpp": (
            "const View& view) {",
            'if (parameter("n") == bank_left() && time_left() > 1) '
            f'say({text} + std::string(300, *"x"));',
        ),
        "rust/bot.rs": (
            "&View) -> Answer {",
            'if nanaref::parameter("n") == nanaref::bank_left() && nanaref::time_left() > 1.0 {'
            f'nanaref::say({text}.to_owned() + &"x".repeat(300)); }}',
        ),
        "java/Bot.java": (
            "View view) {",
            f'if (parameter("n") == bankLeft() && timeLeft() > 1) say({text} + "x".repeat(300));',
        ),
        "node/bot.js": (
            "play(view) {",
            'if (parameter("n") === require("./nanaref.js").bankLeft() && timeLeft() > 1) '
            f'say({text} + "x".repeat(300));',
        ),
    }
    for name, (start, line) in says.items():
        source = Path(name)
        needs(shutil.which(PROGRAMS[source.parent.name]), name)
        write_starter(source.parent, source.parent.name)
        source.write_text(source.read_text("utf-8").replace(start, start + line), "utf-8")
        with source.with_name("bot.toml").open("a") as manifest:
            manifest.write("n = 1\n")
    searcher = dict(blocks(ROOT / "docs/authors/languages.md"))["cpp"]
    manifest = Path("cpp/bot.toml").read_text().replace("-O2", "-O0") + "guesses = 1"
    write_files("searcher", {"bot.cpp": searcher, "bot.toml": manifest})

    bots = find_bots([*(Path(f"{language}:n=2") for language in PROGRAMS), Path("searcher")], print)
    with open_runner(Settings(jobs=1, move_time=20, time_bank=2), bots, print) as runner:
        lineup = tuple(added.snapshot for added in runner.add_all(bots))
        spec = MatchSpec(1, Rules(5), lineup, Deal(make_secret(1), 1), keeps_notes=True)
        [record] = runner.play_synchronously([spec]).records
    assert not record.faults
    moves = [move for round_ in record.rounds for move in round_.moves]
    notes = {(moves[number - 1][1], note) for number, note in record.notes.items()}
    expected = 'é"\\ ナ'.ljust(200, "x")
    assert {each for each in notes if each[0] < 4} == {(seat, expected) for seat in range(4)}
    assert (4, "scored 2 in 1 guesses") in notes
