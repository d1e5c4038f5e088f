"""Listening for the referee: on a socket file, on loopback where there are none, or at an address.

Any user of a machine can reach a loopback port. So for a bot that the referee has started there,
each call carries a key that only the referee has, and each reply a key that only the bot has.
"""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hmac import compare_digest
from pathlib import Path
from typing import Any

import grpc

from nanaref_sdk.serving import wire

PORT_FILE_VARIABLE = "NANAREF_PORT_FILE"
REFEREE_KEY_VARIABLE = "NANAREF_REFEREE_KEY"
BOT_KEY_VARIABLE = "NANAREF_BOT_KEY"
KEY_HEADER = "nanaref-key"
_MAX_CONNECTIONS = 8

Method = Callable[[bytes, Any], bytes]
"""From an encoded request, and gRPC's context, to an encoded reply."""


def listen(executor: ThreadPoolExecutor, methods: Mapping[str, Method]) -> grpc.Server:
    """Start a server where the referee expects it. It stops if nothing refers to it."""
    address = os.environ.get(wire.ADDRESS_VARIABLE)
    if not address:
        sys.exit("A bot is started by the referee. Try: nanaref check PATH")
    port_file = os.environ.get(PORT_FILE_VARIABLE)
    guards: list[grpc.ServerInterceptor] = []
    if port_file:
        guards.append(_OnlyTheReferee(os.environ[REFEREE_KEY_VARIABLE]))
        bot_key = os.environ[BOT_KEY_VARIABLE]
        methods = {name: _signed(method, bot_key) for name, method in methods.items()}
    server = _new_server(executor, methods, guards)
    port = server.add_insecure_port(address)
    server.start()
    if port_file:
        Path(port_file).write_bytes(b"%d\n" % port)
    return server


def listen_at(
    address: str, executor: ThreadPoolExecutor, methods: Mapping[str, Method]
) -> grpc.Server:
    """Start a server at HOST:PORT, and say how to name it. Port 0 stands for any free one."""
    server = _new_server(executor, methods)
    try:
        port = server.add_insecure_port(address)
    except RuntimeError:
        sys.exit(f"Cannot listen at {address}. Is that port in use, or that host not this machine?")
    server.start()
    print(f"Listening at grpc://{address.rpartition(':')[0]}:{port}", flush=True)
    return server


def for_each_connection(new_methods: Callable[[], Mapping[str, Method]]) -> dict[str, Method]:
    """Methods with which each connection has matches of its own, as if it had started the bot."""
    by_peer: dict[str, Mapping[str, Method]] = {}  # the one used last comes last

    def call(name: str, request: bytes, context: Any) -> bytes:
        methods = by_peer.pop(context.peer(), None)
        if name == "Hello":
            methods = new_methods()
        if not methods:
            context.abort(grpc.StatusCode.UNAVAILABLE, "the bot was restarted, or reconnected")
        assert methods
        by_peer[context.peer()] = methods
        if len(by_peer) > _MAX_CONNECTIONS:  # gRPC does not tell when one closes
            del by_peer[next(iter(by_peer))]
        return methods[name](request, context)

    return {name: partial(call, name) for name in new_methods()}


def _new_server(
    executor: ThreadPoolExecutor,
    methods: Mapping[str, Method],
    guards: Sequence[grpc.ServerInterceptor] = (),
) -> grpc.Server:
    handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
        name: grpc.unary_unary_rpc_method_handler(method) for name, method in methods.items()
    }
    routes = [grpc.method_handlers_generic_handler(wire.SERVICE, handlers)]
    options = (*wire.TRANSPORT_OPTIONS, ("grpc.so_reuseport", 0))
    return grpc.server(executor, routes, list(guards), options)


class _OnlyTheReferee(grpc.ServerInterceptor):
    """Turns a stranger away on gRPC's own thread, so that its call takes none of the bot's time."""

    def __init__(self, key: str) -> None:
        self._key = ascii(key)

    def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        given = dict(handler_call_details.invocation_metadata).get(KEY_HEADER)
        is_referee = compare_digest(ascii(given), self._key)
        return continuation(handler_call_details) if is_referee else None


def _signed(method: Method, key: str) -> Method:
    def call(request: bytes, context: Any) -> bytes:
        context.set_trailing_metadata([(KEY_HEADER, key)])
        return method(request, context)

    return call
