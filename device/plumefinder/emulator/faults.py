"""What can be made to go wrong."""

import asyncio
import errno
import os
from collections.abc import Callable
from datetime import timedelta
from enum import StrEnum

from plumefinder.drivers.workers import Worker

JUMP_M = 60.0
CLOCK_JUMP = -timedelta(weeks=1024, hours=5)  # A week-number rollover, and a wrong hour.
INJECTED_CRASH = "an injected crash"


class Fault(StrEnum):
    GAS_CABLE = "gas_cable"
    GPS_CABLE = "gps_cable"
    GARBAGE = "garbage"
    FROZEN = "frozen"
    NO_FIX = "no_fix"
    GPS_JUMP = "gps_jump"
    CLOCK_JUMP = "clock_jump"
    STUCK_BUS = "stuck_bus"
    FULL_DISK = "full_disk"
    CRASH = "crash"
    HANG = "hang"
    FLAT_BATTERY = "flat_battery"
    TEST_GAS = "test_gas"


class AntennaFault(StrEnum):
    """What only a unit with an antenna meets."""

    DEAD_CHANNEL = "dead_channel"
    CLIPPED_CHANNEL = "clipped_channel"
    HUM = "hum"
    NO_WIND = "no_wind"
    WAVED_SOURCE = "waved_source"


class FlightFault(StrEnum):
    """What only a payload meets."""

    LINK_LOSS = "link_loss"
    UPLINK_LOSS = "uplink_loss"
    DOWNLINK_LOSS = "downlink_loss"
    RC_LOSS = "rc_loss"
    STALE_POSITION = "stale_position"
    GPS_GLITCH = "gps_glitch"


AnyFault = Fault | AntennaFault | FlightFault
ALL_FAULTS: tuple[AnyFault, ...] = (*Fault, *AntennaFault, *FlightFault)


class FaultyWorker:
    """Runs jobs on a real worker, or inline where virtual time would outrun a thread."""

    def __init__(self, name: str, faults: set[AnyFault], real: Worker | None) -> None:
        self._name, self._faults, self._real = name, faults, real

    async def run[Result](self, job: Callable[[], Result]) -> Result:
        if self._name == "disk" and Fault.FULL_DISK in self._faults:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if self._name == "estimator":
            while Fault.HANG in self._faults:
                await asyncio.sleep(0.1)
            if Fault.CRASH in self._faults:
                raise FloatingPointError(INJECTED_CRASH)
        return await self._real.run(job) if self._real else job()
