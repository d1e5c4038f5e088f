"""Closing connections on which no request comes. Uvicorn does that only after a first reply."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol


class IdleTimeoutProtocol(H11Protocol):
    seconds_for_a_request = 20.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._schedule_idle_check()

    def _schedule_idle_check(self) -> None:
        self.loop.call_later(self.seconds_for_a_request, self._close_if_idle, self.cycle)

    def _close_if_idle(self, last_request: object) -> None:
        """Close if no request came since the last check. Headers that trickle in do not count."""
        is_answering = self.cycle and not self.cycle.response_complete
        if self.cycle is last_request and not is_answering:
            self.transport.close()
        elif not self.transport.is_closing():
            self._schedule_idle_check()
