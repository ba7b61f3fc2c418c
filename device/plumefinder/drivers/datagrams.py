"""UDP as a byte stream to one peer."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

MOST_WAITING = 256


class Datagrams(asyncio.DatagramProtocol):
    """When listening, the first to speak is the peer until the port is opened again."""

    def __init__(self) -> None:
        self._arrivals: asyncio.Queue[bytes] = asyncio.Queue(MOST_WAITING)
        self._peer: Any = None

    def connection_made(self, transport: Any) -> None:
        self._transport, self._peer = transport, transport.get_extra_info("peername")

    def datagram_received(self, data: bytes, sender: Any) -> None:
        self._peer = self._peer or sender
        if data and sender == self._peer and not self._arrivals.full():
            self._arrivals.put_nowait(data)

    async def read(self) -> bytes:
        return await self._arrivals.get()

    async def write(self, data: bytes) -> None:
        if self._peer:
            self._transport.sendto(data, self._peer)


@asynccontextmanager
async def open_datagrams(address: tuple[str, int], listens: bool) -> AsyncIterator[Datagrams]:
    transport, stream = await asyncio.get_running_loop().create_datagram_endpoint(
        Datagrams, local_addr=address if listens else None, remote_addr=None if listens else address
    )
    try:
        yield stream
    finally:
        transport.abort()
