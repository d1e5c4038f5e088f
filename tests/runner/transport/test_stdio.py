import shutil
from pathlib import Path

import nanaref
from helpers import export, field, needs, needs_sandbox, write_files
from nanaref.workbench.new import write_starter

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
        manifest = 'protocol = "stdio"\nrun = "python me.py"'
        write_files(f"bots/{name}", {"me.py": BOT % deed, "bot.toml": manifest})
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


def test_the_starters_build_offline_and_play_as_their_python_twin_does():
    needs_sandbox()
    languages = {"cpp": "c++", "rust": "rustc", "java": "javac", "node": "node"}
    for language, compiler in languages.items():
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
    field("python", *(f"{language}=greedy" for language in languages))
    flags = {"matches": 40, "seed": 1, "memory": "256MB", "move_time": 20}
    for folder in ("python", "compiled"):
        results = nanaref.run_tournament(field(folder, "lowest"), jobs=1, seats=5, **flags)
    assert results.ranking[-1].name == "lowest"
    assert export("results/compiled") == export("results/python")
