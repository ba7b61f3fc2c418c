"""Sends Cursor-on-Target events to one TAK address, and never makes its caller wait."""

import asyncio
import socket
import warnings
from collections.abc import Awaitable, Callable, Iterable
from datetime import datetime
from importlib import import_module
from typing import Any

from plumefinder.links.cot import CotEvent, leak_events, removal_event
from plumefinder.model.frame import Origin
from plumefinder.model.state import State
from plumefinder.model.tak import Tak

ANSWERS_WITHIN_S = 10.0
LONGEST_RETRY_S = 15.0
MOST_WAITING = 5000


class TakSender:
    """Run `run` as a task, and call `send` and `send_leaks` from the same loop, as often as you like.

    Only the newest event of each uid waits, so a slow or absent server costs no memory.
    """

    def __init__(self, config: Tak, name: str | None = None) -> None:
        self._config = config
        self.callsign = config.callsign or name or socket.gethostname()
        self.problem: str | None = None  # Why nothing is getting out.
        self.sent = 0
        self._waiting: dict[str, tuple[CotEvent, float]] = {}  # With the loop's time at which each is stale.
        self._leak_uids: set[str] = set()

    @property
    def is_on(self) -> bool:
        return self._config.url is not None

    def send(self, events: Iterable[CotEvent]) -> None:
        for event in events if self.is_on else ():
            self._waiting[event.uid] = event, asyncio.get_running_loop().time() + event.lasts_s
            if len(self._waiting) > MOST_WAITING:
                del self._waiting[next(iter(self._waiting))]

    def send_leaks(self, state: State | None, origin: Origin, now: datetime) -> None:
        """Also takes off the map whatever is no longer believed, which is everything if there is no state."""
        events = leak_events(self.callsign, state, origin, now) if state and self.is_on else []
        before, self._leak_uids = self._leak_uids, {event.uid for event in events}
        self.send([*(removal_event(uid, now) for uid in sorted(before - self._leak_uids)), *events])

    async def run(self) -> None:
        """Returns at once if there is no address or no pytak. Otherwise it runs until cancelled."""
        if not self.is_on:
            return
        warnings.filterwarnings("ignore", module="pytak")  # It asks for packages that only enrolment needs.
        try:
            pytak = await asyncio.to_thread(import_module, "pytak")  # Seconds, on a board.
        except ImportError:
            self.problem = 'needs the "tak" extra: pip install ".[tak]"'
            return
        retry_s = self._config.period_s
        while True:
            sent_before = self.sent
            try:
                await self._connect_and_send(pytak)
            except Exception as error:  # pytak raises even SyntaxError, and its caller has alarms to sound.
                cause = error.__cause__ or error
                self.problem = f"{self._config.url}: {str(cause) or 'no answer'}"
            retry_s = self._config.period_s if self.sent > sent_before else min(2 * retry_s, LONGEST_RETRY_S)
            await asyncio.sleep(retry_s)

    async def _connect_and_send(self, pytak: Any) -> None:
        async with asyncio.timeout(ANSWERS_WITHIN_S):
            reader, writer = await pytak.protocol_factory(_pytak_settings(self._config))
        if not isinstance(writer, asyncio.StreamWriter):
            try:
                while True:
                    await self._flush(writer.send)
                    await asyncio.sleep(self._config.period_s)
                    _ = writer.exception  # Raises if a datagram was refused.
                    self.problem = None
            finally:
                writer.close()

        async def write(data: bytes) -> None:
            writer.write(data)
            await writer.drain()

        try:
            while True:
                await self._flush(write)
                await _discard(reader, self._config.period_s)
                self.problem = None
        finally:
            writer.transport.abort()

    async def _flush(self, write: Callable[[bytes], Awaitable[None]]) -> None:
        for uid in list(self._waiting):
            if (waiting := self._waiting.get(uid)) is None:
                continue
            event, stale_s = waiting
            if asyncio.get_running_loop().time() < stale_s:
                async with asyncio.timeout(ANSWERS_WITHIN_S):
                    await write(event.xml)
                self.sent += 1
            if self._waiting.get(uid) is waiting:
                del self._waiting[uid]


async def _discard(reader: asyncio.StreamReader, for_s: float) -> None:
    """A server relays everyone's events, and drops a client that does not take them. None is ever parsed."""
    try:
        async with asyncio.timeout(for_s) as period:
            while await reader.read(1 << 16):
                await asyncio.sleep(0.01)  # A flood must not take the loop.
    except TimeoutError:
        if period.expired():
            return
        raise
    raise ConnectionError("the server closed the connection")


def _pytak_settings(config: Tak) -> dict[str, str]:
    assert config.url  # Without one, pytak would send to a multicast group.
    scheme, address = config.url.split("://")
    tls = {
        "PYTAK_TLS_CLIENT_CAFILE": config.ca_file,
        "PYTAK_TLS_CLIENT_CERT": config.certificate_file,
        "PYTAK_TLS_CLIENT_KEY": config.key_file or config.certificate_file,
        "PYTAK_TLS_SERVER_EXPECTED_HOSTNAME": config.server_name,
        "PYTAK_TLS_CLIENT_PASSWORD": "none",  # Or OpenSSL would stop the loop to ask for a locked key's.
    }
    # Unless it is write-only, pytak binds the port that it sends to. The TLS values pass through a ConfigParser.
    url = f"{scheme}+wo://{address}" if scheme.startswith("udp") else config.url
    return {"COT_URL": url} | {key: value.replace("%", "%%") for key, value in tls.items() if value}
