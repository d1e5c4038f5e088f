"""Put this text at the top of a Python bot, and it speaks plain messages as other languages do.

The SDK's own server only reads packed decisions.
"""

import time

import nanaref_sdk as sdk
from nanaref_sdk import turn
from nanaref_sdk.serving import seat, server, wire
from nanaref_sdk.serving.loading import format_failure
from nanaref_sdk.v1 import bot_pb2 as pb


def cards_in(message):
    return sdk.Cards(message.count, message.value) if message.count else None


def event_in(message):
    kind = sdk.EventKind[pb.EventKind.Name(message.kind).removeprefix("EVENT_KIND_")]
    return sdk.Event(kind, message.seat, cards_in(message.cards))


def view_in(decision):
    return sdk.View(
        seat=decision.seat,
        hand=tuple(decision.hand),
        table=cards_in(decision.table),
        legal_plays=tuple(sdk.Play(p.start, p.count, p.value) for p in decision.legal_plays),
        can_pass=decision.can_pass,
        offered=cards_in(decision.offered),
        drawn=decision.drawn,
        hand_sizes=tuple(decision.hand_sizes),
        pile_size=decision.pile_size,
        discards=tuple(decision.discards),
        table_seat=decision.table_seat if decision.HasField("table_seat") else None,
        passes=decision.passes,
        points=tuple(decision.points),
        penguins=tuple(decision.penguins),
        out=tuple(decision.out),
        round=decision.round,
        mode=sdk.Mode[pb.Mode.Name(decision.mode).removeprefix("MODE_")],
        highest_wins=decision.highest_wins,
        move_time=decision.move_time_millis / 1000,
        history=wire.History(decision.history),
    )


def plain_answer(service, decision):
    token, view = decision.match_token.encode(), view_in(decision)
    if token not in service._seats:
        service._seats[token] = seat.Seat(service._bot_class)
    with turn.timed(view.move_time) as notes:
        try:
            answer = wire.answer_of(service._seats[token].decide(view, decision.seed))
        except seat.NotAMove as error:
            answer = pb.Answer(invalid=str(error))
        except Exception as error:
            answer = pb.Answer(error=format_failure(error))
    answer.note = notes.note  # wanted or not
    return answer


def plain_decide(service, encoded, context):
    request, reply = pb.DecideRequest.FromString(encoded), pb.DecideResponse()
    slice_end = time.perf_counter() + request.time_slice_micros / 1e6
    for decision in request.decisions:
        reply.answers.append(plain_answer(service, decision))
        if time.perf_counter() >= slice_end:
            break
    return reply.SerializeToString()


def plain_hello(service, encoded, context):
    return pb.HelloResponse(protocol_version=1).SerializeToString()


def speak_plainly():
    server._Service.hello = plain_hello
    server._Service.decide = plain_decide


if __name__ in ("bot", "__bot__"):  # and not in a test that only wants `view_in`
    speak_plainly()
