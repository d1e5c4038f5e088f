"""Listening for the referee: on a socket file, or on loopback where there are none.

Any user of a machine can reach a loopback port. So there each call carries a key that only the
referee has, and each reply a key that only the bot has.
"""

import os
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from hmac import compare_digest
from pathlib import Path
from typing import Any

import grpc

from nanaref_sdk.serving import wire

PORT_FILE_VARIABLE = "NANAREF_PORT_FILE"
REFEREE_KEY_VARIABLE = "NANAREF_REFEREE_KEY"
BOT_KEY_VARIABLE = "NANAREF_BOT_KEY"
KEY_HEADER = "nanaref-key"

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
    handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
        name: grpc.unary_unary_rpc_method_handler(method) for name, method in methods.items()
    }
    routes = [grpc.method_handlers_generic_handler(wire.SERVICE, handlers)]
    options = (*wire.TRANSPORT_OPTIONS, ("grpc.so_reuseport", 0))
    server = grpc.server(executor, routes, guards, options)
    port = server.add_insecure_port(address)
    server.start()
    if port_file:
        Path(port_file).write_bytes(b"%d\n" % port)
    return server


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
