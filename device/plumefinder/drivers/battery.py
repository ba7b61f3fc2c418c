"""TI's INA219, as a battery gauge."""

import asyncio
from collections.abc import AsyncGenerator

from plumefinder.drivers.samples import Voltage
from plumefinder.drivers.wires import Bus

CONFIGURATION, BUS_VOLTAGE = 0, 2
CONTINUOUS_32_V = b"\x39\x9f"
VOLTS_PER_COUNT = 0.004
PERIOD_S = 0.5


def voltage_of(register: bytes) -> Voltage:
    return Voltage((int.from_bytes(register, "big") >> 3) * VOLTS_PER_COUNT)


async def battery_samples(bus: Bus, address: int) -> AsyncGenerator[Voltage]:
    await bus.transfer(address, bytes([CONFIGURATION]) + CONTINUOUS_32_V)
    while True:
        await asyncio.sleep(PERIOD_S)
        yield voltage_of(await bus.transfer(address, bytes([BUS_VOLTAGE]), 2))
