"""How a team's messages travel, and a broker in memory for the emulator."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol


class Packet(NamedTuple):
    topic: str
    payload: bytes
    is_retained: bool = False  # Received: the broker kept it from before. Sent: the broker is to keep it.


class Transport(Protocol):
    """It may lose anything. Whatever matters is acknowledged or repeated by those who use it."""

    @property
    def problem(self) -> str | None:
        """Why it is not connected, in a few words. None while it is."""

    async def run(self, subscriptions: Sequence[str], on_packet: Callable[[Packet], None]) -> None:
        """Stays connected, or keeps trying, until it is cancelled."""

    def send(self, packet: Packet) -> None:
        """Never waits. Without a connection, the packet is lost."""

    async def flush(self) -> None:
        """Returns when all that was sent has left."""


class MemoryBroker:
    """Works on virtual time too. Give `broker.client()` to each unit's `Wiring` and to the station's `Intake`."""

    def __init__(self) -> None:
        self.retained: dict[str, Packet] = {}
        self.clients: list[MemoryClient] = []

    def client(self) -> "MemoryClient":
        return MemoryClient(self)

    def publish(self, packet: Packet) -> None:
        if packet.is_retained:
            self.retained[packet.topic] = packet
        for client in self.clients:
            client.deliver(packet._replace(is_retained=False))


class MemoryClient:
    def __init__(self, broker: MemoryBroker) -> None:
        self._broker, self._is_in_range = broker, True
        self._filters: list[list[str]] = []
        self._on_packet: Callable[[Packet], None] | None = None

    @property
    def problem(self) -> str | None:
        return None if self._is_in_range and self._on_packet else "out of range"

    def set_in_range(self, is_in_range: bool) -> None:
        self._is_in_range = is_in_range
        for packet in self._broker.retained.values():
            self.deliver(packet)

    async def run(self, subscriptions: Sequence[str], on_packet: Callable[[Packet], None]) -> None:
        self._filters, self._on_packet = [topic.split("/") for topic in subscriptions], on_packet
        self._broker.clients.append(self)
        self.set_in_range(self._is_in_range)
        try:
            await asyncio.Event().wait()
        finally:
            self._broker.clients.remove(self)
            self._on_packet = None

    def send(self, packet: Packet) -> None:
        if not self.problem:
            self._broker.publish(packet)

    async def flush(self) -> None:
        await asyncio.sleep(0)

    def deliver(self, packet: Packet) -> None:
        levels = packet.topic.split("/")
        if self._on_packet and self._is_in_range and any(_matches(wanted, levels) for wanted in self._filters):
            asyncio.get_running_loop().call_soon(self._on_packet, packet)


def _matches(wanted: list[str], levels: list[str]) -> bool:
    return len(wanted) == len(levels) and all(a in ("+", b) for a, b in zip(wanted, levels, strict=True))
