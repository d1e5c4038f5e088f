"""A bot at an address, as a peer. Somebody else started it, so it is timed by the wall."""

import math
import threading
import time
from collections import defaultdict

import grpc

from nanaref.results.record import FaultKind
from nanaref.runner.limits import Limits
from nanaref.runner.process.clock import TimeSpent
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.transport.base import CallFailure, Late, Method, Peer, Unimplemented
from nanaref.runner.transport.grpc import CHANNEL_OPTIONS, failure_of, methods_of
from nanaref.text import duration

LOST = "lost its connection"
_SECONDS_TO_APPEAR = 3.0  # a script may have started its server only just now
_POLL_SECONDS = 0.05
_IS_GONE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


class _Server:
    """What this process knows of one address, which may play under several names."""

    def __init__(self) -> None:
        self.one_call_at_a_time = threading.Lock()
        self.has_answered = False
        self.failure: StartFailure | None = None
        """Why it could not be reached again. Each further try would wait as long."""


_servers: dict[str, _Server] = defaultdict(_Server)


class RemotePeer(Peer):
    """A call that is given up is cancelled, so its late answer reaches nobody."""

    def __init__(self, address: str, limits: Limits) -> None:
        self._address, self._limits = address, limits
        self._server = _servers[address]
        if self._server.failure:
            raise self._server.failure
        # The scheme keeps gRPC from taking a host called unix for a kind of socket.
        self._channel = grpc.insecure_channel(f"dns:///{address}", CHANNEL_OPTIONS)
        self._methods = methods_of(self._channel)

    def call(self, method: Method, request: bytes, limit: float) -> bytes:
        may_wait_until = 0 if self._server.has_answered else time.monotonic() + _SECONDS_TO_APPEAR
        while True:
            try:
                with self._server.one_call_at_a_time:
                    reply = self._timed(method, request, limit)
            except CallFailure as failure:
                if failure.reason != LOST or time.monotonic() > may_wait_until:
                    raise
                time.sleep(_POLL_SECONDS)
            else:
                self._server.has_answered = True
                return reply

    def start_failure(self, failure: CallFailure) -> StartFailure:
        reason, advice = f"it {failure.reason}", ""
        if isinstance(failure, Late):
            reason = f"it was still silent after {duration(self._limits.start_time)}"
        elif isinstance(failure, Unimplemented):
            reason = f"the server at {self._address} does not serve bot.proto"
        elif failure.reason == LOST:
            reason = f"no gRPC server answers at {self._address}"
            advice = f"Start one with: python -m nanaref_sdk bot.py --listen {self._address}"
        self._server.failure = StartFailure(reason, f"{failure.detail}\n{advice}".strip())
        return self._server.failure

    def interrupt(self) -> None:
        self._channel.close()

    def close(self) -> None:
        self._channel.close()

    def _timed(self, method: Method, request: bytes, limit: float) -> bytes:
        started = time.perf_counter()
        try:
            return self._methods[method](request, timeout=limit if limit < math.inf else None)
        except ValueError:  # the channel has been closed
            raise CallFailure(FaultKind.CRASH, "was disconnected") from None
        except grpc.RpcError as error:
            if error.code() in _IS_GONE:
                raise CallFailure(FaultKind.CRASH, LOST, f"gRPC says: {error.details()}") from None
            if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                raise Late from None
            raise failure_of(error) from None
        finally:
            self.last_work = time.perf_counter() - started
            self.last_call = TimeSpent(self.last_work)
