import dataclasses
from pathlib import Path

from nanaref.results.matchfile import match_file_text, read_match_file
from nanaref.results.opening import read_store


def test_notes_come_back_from_a_match_file_and_are_in_no_export_or_digest(stored):
    with read_store(stored) as store:
        plain = store.record(3)
    noted = dataclasses.replace(plain, notes={1: "saving the 7s ±", 12: "\x1b[2J"})
    assert (noted.to_json(), noted.digest()) == (plain.to_json(), plain.digest())
    assert match_file_text(plain) == plain.to_json() + "\n"
    Path("match.json").write_text(match_file_text(noted), encoding="utf-8")
    assert read_match_file(Path("match.json"), None).notes == {1: "saving the 7s ±", 12: r"\x1b[2J"}
