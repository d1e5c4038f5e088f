"""Starting the ladder, its checks and its web server together."""

import contextlib
import importlib.util
import ipaddress
import socket
from pathlib import Path
from typing import Any

from nanaref.entries.layout import ROSTER, is_plain_bot
from nanaref.errors import BadInput, Error, api_function, refuse_blank
from nanaref.files import real_path
from nanaref.ladder.legacy import with_stored_closing_time
from nanaref.ladder.links import Links
from nanaref.ladder.loop import Ladder
from nanaref.ladder.signups import Signups
from nanaref.progress import OnNote
from nanaref.runner.process_runner import open_runner, why_no_sandbox
from nanaref.settings.contest import CONTEST_FILE
from nanaref.settings.contest_writer import update_contest
from nanaref.settings.declarations import FOR_A_LADDER, RULE, SandboxPolicy, Settings, names_of
from nanaref.tournament.config import TournamentConfig, open_config
from nanaref.tournament.request import RunRequest
from nanaref.tournament.totals import PlanCounter


@api_function
def serve(
    bots: Path,
    *,
    out: Path | None,
    host: str,
    port: int,
    join: int | None,
    invite: str | None,
    note: OnNote,
    **flags: Any,
) -> None:
    """Run a ladder until it is interrupted. With `join`, visitors may enter, up to so many."""
    refuse_blank("--invite", invite)
    if invite and not join:
        raise BadInput("--invite is a code for those who join. Give --join N too.")
    if not (importlib.util.find_spec("starlette") and importlib.util.find_spec("uvicorn")):
        raise BadInput("serve needs nanaref's extra for it: pip install '.[serve]' in its folder.")
    from nanaref.ladder.server import Server

    if not bots.is_dir() or is_plain_bot(bots):
        raise BadInput(f"{bots} is no folder of bots. Make one with: nanaref init BOTS")
    folder = out or Path("results", real_path(bots).name)
    # Never inherit --online-builds: it was given for entries that the organiser saw, not uploads.
    flags["online_builds"] = bool(flags.get("online_builds"))
    closes_flag = flags.get("closes")
    if closes_flag and closes_flag == Links(folder).read().closes_flag:
        flags["closes"] = None
    request = RunRequest.read(flags, FOR_A_LADDER, bots / CONTEST_FILE, [bots], is_ladder=True)
    with _listen(host, port) as listener, open_config(folder, request, note) as config:
        _refuse_decided_contest(config)
        settings = with_stored_closing_time(config.settings.with_fixed_seats(), Links(folder))
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            settings = _with_sandbox_required(settings, host)
        config.settings = settings
        ladder = Ladder(bots, config)
        if not (ladder.entrants or join):
            raise BadInput(
                f"Nobody could upload. List the entrants' ids in {bots / ROSTER}, or let visitors "
                "sign up with --join N."
            )
        signups = Signups(ladder, Links(folder), join, invite) if join else None
        _write_rules_to(request.file or bots / CONTEST_FILE, request, settings, note)
        config.request = RunRequest.read(
            flags, FOR_A_LADDER, bots / CONTEST_FILE, [bots], is_ladder=True
        )
        url_host = f"[{host}]" if ":" in host else host
        address = f"http://{url_host}:{listener.getsockname()[1]}"
        with (
            open_runner(
                settings,
                ladder.sources,
                note,
                [bots, folder],
                has_untrusted_bots=True,
                is_a_contest=True,
            ) as runner,
            contextlib.closing(
                Server(ladder, runner, signups, listener, address, closes_flag)
            ) as server,
        ):
            ladder.run(runner, server.on_table)
    raise Error("The web server has stopped. Run the same command to go on.")


def _refuse_decided_contest(config: TournamentConfig) -> None:
    if config.settings.plays_further or PlanCounter(config.store).totals().further:
        raise BadInput(
            f"{config.store.folder} holds a contest with finals or grades, whose outcome a "
            "ladder would play over. Give the ladder a folder of its own, with --out."
        )


def _write_rules_to(file: Path, request: RunRequest, settings: Settings, note: OnNote) -> None:
    """Write the ladder's rules to the contest file, so that the final and entrants use them too."""
    written = Settings().changed(**request.from_file)
    missing = {}
    for name in (*names_of(RULE), "closes"):
        is_only_in_flags = name in request.flags.given and name not in written.given
        if is_only_in_flags or getattr(settings, name) != getattr(written, name):
            missing[name] = getattr(settings, name)
    if missing:
        update_contest(file, missing | {"seats": settings.seats})
        note(f"Its rules are now in {file}, for the final and for entrants.")


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family, backlog=512)
    except (OSError, UnicodeError) as error:
        raise BadInput(
            f"Cannot listen on {host}, port {port}: {error}. Change --host or --port."
        ) from None


def _with_sandbox_required(settings: Settings, host: str) -> Settings:
    """Untrusted users can reach the ladder, so it must never run a bot with no sandbox."""
    policy = settings.sandbox
    if policy is SandboxPolicy.AUTO:
        policy = SandboxPolicy.REQUIRE
    if why := why_no_sandbox(policy):
        raise BadInput(f"--host {host} lets others upload code, so it needs a sandbox. {why}")
    return settings.changed(sandbox=policy)
