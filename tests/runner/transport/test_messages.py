"""What is written to a bot, and how its reply is read."""

import json

import numpy as np
import pytest
from google.protobuf import json_format

from helpers import practice_question
from nanaref.entries.snapshot import Snapshot
from nanaref.runner.limits import Limits
from nanaref.runner.match.in_flight import FIRST_BOT, InFlight
from nanaref.runner.spec import MatchSpec
from nanaref.runner.transport import encoding, stdio
from nanaref.runner.transport.base import CallFailure
from nanaref.runner.transport.messages import Questions
from nanaref.runner.transport.protobuf import PlainCall, end_request
from nanaref_sdk.actions import PASS_ACTION, decode_action
from nanaref_sdk.dealing import Deal
from nanaref_sdk.packed import NO_ACTION
from nanaref_sdk.rules import Mode, Rules
from nanaref_sdk.serving import wire
from nanaref_sdk.v1 import bot_pb2 as pb


@pytest.mark.parametrize("history_bytes", [1000, 30_000, 3 << 20])
def test_a_batch_stays_well_under_the_message_limit_of_grpc(monkeypatch, history_bytes):
    matches, lineup = InFlight(400, Limits()), (Snapshot("bot", ""),) * 4
    specs = [MatchSpec(number, Rules(), lineup, Deal(b"", number)) for number in range(400)]
    matches.begin(specs, lambda _: FIRST_BOT)
    monkeypatch.setattr(encoding, "encode_history", lambda events: bytes(history_bytes))
    call = PlainCall(Questions(matches.batch(np.arange(400)), 0, 400), 0.02, {})
    sent = len(pb.DecideRequest.FromString(call.request).decisions)
    assert len(call.request) < 4 << 20
    assert sent == 400 or len(call.request) > 1 << 20


def as_protobuf_writes(message):
    """Its JSON with zeros written out, and the fields in the order of the protocol."""
    found = json_format.MessageToDict(message, always_print_fields_with_no_presence=True)
    ordered = {}
    for field in message.DESCRIPTOR.fields:
        if field.name == "history":
            ordered |= {"history": None, "events": None}  # these two stand together
        key, value = field.json_name, getattr(message, field.name)
        if key in found and field.message_type and field.is_repeated:
            ordered[key] = list(map(as_protobuf_writes, value))
        elif key in found:
            ordered[key] = as_protobuf_writes(value) if field.message_type else found[key]
    return ordered


def line_for(key, message, parts, with_events):
    for part in parts if with_events else ():
        part.events.extend(pb.History.FromString(part.history).events[:])
        part.history = b""
    return json.dumps({key: as_protobuf_writes(message)}, separators=(",", ":")).encode() + b"\n"


@pytest.mark.parametrize(
    ("kind", "rules", "bank", "checked_every"),
    [
        (stdio.JsonCall, Rules(5, highest_wins=True), 0, 1),
        (stdio.JsonCallWithEvents, Rules(3, Mode.BASIC), 2.5, 25),
    ],
)
def test_each_line_of_a_match_is_protobufs_json(kind, rules, bank, checked_every):
    with_events = kind is stdio.JsonCallWithEvents
    matches, rng = InFlight(1, Limits(move_time=0.7, time_bank=bank)), np.random.default_rng(1)
    spec = MatchSpec(1, rules, (Snapshot("bot", ""),) * rules.seats, Deal(b"", 1))
    matches.begin([spec], lambda _: FIRST_BOT)
    rows, plain_histories, json_histories, calls = np.array([0]), {}, {}, 0
    while not matches.advance():
        questions = Questions(matches.batch(rows), 0, 1)
        plain = PlainCall(questions, 0.02, plain_histories)
        ours = kind(questions, 0.02, json_histories)
        request = pb.DecideRequest.FromString(plain.request)
        [decision] = request.decisions
        assert decision.bank_left_millis == 1000 * bank
        answer = pb.Answer(play=decision.legal_plays[-1]) if decision.legal_plays else None
        answer = answer or wire.answer_of(decode_action(None, PASS_ACTION + rng.choice([1, 1, 2])))
        if (calls := calls + 1) % checked_every == 0:
            assert ours.request == line_for("decide", request, request.decisions, with_events)
        reply = pb.DecideResponse(answers=[answer])
        answers = ours.read(line_for("decide", reply, (), False))
        assert answers == plain.read(reply.SerializeToString())
        matches.take_answers(rows, answers, 0.0)
    assert calls > 50 and not matches.builders[0].faults
    ends = end_request([matches.ending(0, 1)], 0.02)
    assert stdio.ends_line(ends, with_events) == line_for(
        "endMatches", ends, ends.ends, with_events
    )


REPLIES = {
    '{"decide":{"answers":[{"pass":{}}]}}': PASS_ACTION,
    ' { "decide" : { "answers" : [ { "pass" : { } } ] } } ': PASS_ACTION,
    '{"answers":[{"pass":{}}]}': PASS_ACTION,
    '\ufeff{"decide":{"answers":[{"pass":{}}]}}': PASS_ACTION,
    '{"decide":{"answers":[{"play":{"start":"1","count":1.0}}]}}': 9,
    '{"decide":{"answers":[{"error":"%s"}]}}' % ("long " * 99): NO_ACTION,
    '{"decide":{"answers":[{}]}}': NO_ACTION,
    '{"decide":{"answers":[]}}': "sent 0 answers",
    '{"decide":{"answers":[{"pass":{}},{"pass":{}}]}}': "sent 2 answers",
    '{"decide":{"answers":[{"pas":{}}]}}': "no reply",
    '{"decide":{"answers":[7]}}': "no reply",
    '{"decide":{"answers":[{"pass":{}}],"more":1}}': "no reply",
    '{"decide":{"answers":[%s]}}' % ("[" * 9999): "no reply",
}


@pytest.mark.parametrize(("line", "expected"), REPLIES.items(), ids=range(len(REPLIES)))
def test_how_a_line_of_answers_is_read(line, expected):
    call = stdio.JsonCall(practice_question(1), 0.02, {})
    if isinstance(expected, str):
        with pytest.raises(CallFailure, match=expected):
            call.read(line.encode())
    else:
        assert call.read(line.encode()).actions == expected.to_bytes(2, "little")
