"""NXP's SC16IS750: a UART behind the I2C bus."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from plumefinder.drivers.samples import DeviceError
from plumefinder.drivers.wires import Bus, Stream

# Sub-addresses: the register's number, shifted by 3.
FIFO, IER, FCR, LCR, LSR, SCRATCH, RX_LEVEL, IO_CONTROL = (number << 3 for number in (0, 1, 2, 3, 5, 7, 9, 14))
DIVISOR_LOW, DIVISOR_HIGH = FIFO, IER  # While LCR has DIVISOR_ACCESS.
DIVISOR_ACCESS, EIGHT_N_ONE, FRESH_FIFOS, RESET, OVERRUN = 0x80, 0x03, 0x07, 0x08, 0x02
FIFO_BYTES = 64
POLL_S = 0.01  # The FIFO fills in 16.7 ms at 38,400 baud.


class _Bridge:
    def __init__(self, bus: Bus, address: int) -> None:
        self._bus, self._address = bus, address

    async def get(self, register: int) -> int:
        return (await self._bus.transfer(self._address, bytes([register]), 1))[0]

    async def set(self, register: int, value: int) -> None:
        await self._bus.transfer(self._address, bytes([register, value]))

    async def read(self) -> bytes:
        while not (level := await self.get(RX_LEVEL)):
            await asyncio.sleep(POLL_S)
        if level > FIFO_BYTES or await self.get(LSR) & OVERRUN:
            raise DeviceError("the I2C bridge lost bytes")
        return await self._bus.transfer(self._address, bytes([FIFO]), level)

    async def write(self, data: bytes) -> None:
        if await self.get(LCR) != EIGHT_N_ONE:
            raise DeviceError("the I2C bridge lost power")
        await self._bus.transfer(self._address, bytes([FIFO]) + data)


@asynccontextmanager
async def open_bridge(bus: Bus, address: int, crystal_hz: int, baud: int) -> AsyncIterator[Stream]:
    bridge, divisor = _Bridge(bus, address), max(round(crystal_hz / (16 * baud)), 1)
    with suppress(OSError):  # The chip resets before it acknowledges.
        await bridge.set(IO_CONTROL, RESET)
    await bridge.set(SCRATCH, 0xA5)
    if await bridge.get(SCRATCH) != 0xA5:
        raise DeviceError(f"the chip at 0x{address:02X} is no SC16IS750")
    for register, value in (
        (LCR, DIVISOR_ACCESS),
        (DIVISOR_LOW, divisor & 0xFF),
        (DIVISOR_HIGH, divisor >> 8),
        (LCR, EIGHT_N_ONE),
        (FCR, FRESH_FIFOS),
        (IER, 0),
    ):
        await bridge.set(register, value)
    yield bridge
