"""What a release has published. Each literal here came from that release, and never changes."""

import hashlib
import re
import shutil

import pytest

from helpers import FIXTURES, PATIENT, SAMPLES, nanaref, needs_sandbox, query, stdout_of
from nanaref_sdk.dealing import Deal, decision_seed, make_secret

UNFINISHED = FIXTURES / "format-1-unfinished"
HASHES = {
    "dice": "6c2044652aca039031f455664c45d92ae1a27b686da8c5dc13853a3dde3400b7",
    "folder": "5543c922441a1034362fd122a37505e424582c1898aa43820a459ebd6d7e5f98",
    "greedy": "a780f4216333b97be4860d26634a7d378492c89bc2ae548e9c739ec13aa29fd4",
    "raises": "e48d190e27941ea97083ae109c125f9aeece027aa464abe823a49c28e5e3bbc2",
    "wrapped": "c2391745b4b1e58090367dd1b0a4bfec1105a81097b844a188fea3de471804ff",
}


def export_hash(out):
    return hashlib.sha256(stdout_of("export", out).encode()).hexdigest()


def test_entries_keep_their_names_and_hashes():
    nanaref("tournament", UNFINISHED / "bots", "--matches", 1, "--out", "out")
    assert dict(query("out", "SELECT name, files_hash FROM bots")) == HASHES


def test_decisions_keep_their_seeds():
    seeds = Deal(make_secret(1), 7).seat_seeds(4)
    assert seeds == (167960626167443, 256658395100783, 275014335573069, 253805809651142)
    assert [decision_seed(seeds[0], n) for n in (1, 2, 300)] == [318172602, 1499633004, 3522712240]


@pytest.mark.parametrize("bots", ["own_process", "no_processes"])
def test_a_seeded_tournament_keeps_its_export_and_its_digest(request, bots):
    request.getfixturevalue(bots)
    flags = ("--seed", 1, "--matches", 20, "--sandbox", "off", "--out", "out", *PATIENT)
    shown = nanaref("tournament", SAMPLES, *flags).stdout
    assert "Digest  a7ca112bf2e162ec7e8bbe6931edaca879db4e2bdcd1e8b0a2b54adf2c0ab8eb" in shown
    assert export_hash("out") == "4b9277760f02bf3540712917485ec3e00cf0eae514cb7aae87fa7f2c8a78b72a"


def test_a_killed_tournament_of_format_1_ends_as_the_release_ended_it():
    needs_sandbox()
    shutil.copytree(UNFINISHED, "out", ignore=shutil.ignore_patterns("bots"))
    assert "Verified 5 matches" in stdout_of("verify", "out")
    run = nanaref("tournament", UNFINISHED / "bots", "--out", "out")
    assert "Resuming: 5 matches stored, 25 to go." in run.stderr
    assert "Secret  72f1e67cd7825b324bd03c64b40b81090e4f28bd4642ec2ec1950b3164eed3eb" in run.stdout
    assert "Digest  fab192743aed009d9f01e855a5dcce803b16c91dea91083a9e0d24282715dc92" in run.stdout
    assert export_hash("out") == "fed9dfc3188d9bd7b6105bae84398518f7fa827ee07ef611382ff120f07584f7"
    assert "Verified 30 matches" in stdout_of("verify", "out")


@pytest.mark.usefixtures("no_processes")
def test_a_killed_tournament_of_format_2_ends_as_the_release_ended_it():
    fixture = FIXTURES / "format-2-unfinished"
    shutil.copytree(fixture, "out", ignore=shutil.ignore_patterns("bots"))
    assert "Verified 1 match" in stdout_of("verify", "out")
    run = nanaref("tournament", fixture / "bots", "--out", "out", "--sandbox", "off")
    assert "As before: --title 'Format 2, unfinished'\n" in run.stderr  # no --offline-builds
    assert "Resuming: 1 match stored, 11 to go." in run.stderr
    assert "Secret  a37f0aea70dc48b490c646792d6e392a3f5a638d73cf805ffb8071bb32d666f5" in run.stdout
    assert "Digest  fc9fbca220185936f8cd0c94ab4eb672a17ea1185542e526763778857d995c9d" in run.stdout
    assert re.search(r"Pass +38.5 ± 4.4", run.stdout)  # a baseline, which method 2 does not pin
    assert export_hash("out") == "29f605a6f212d07810392395ed13323dfc40a603dfecca89fad235e3bfb20f62"
    assert "Verified 12 matches" in stdout_of("verify", "out")
