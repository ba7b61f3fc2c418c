"""A fixed unit whose position is in its config. The board's clock stands in for the satellites'."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from datetime import UTC, datetime

from plumefinder.drivers.fitted import SILENT_S, Device, Part
from plumefinder.drivers.samples import Course, Fix, Sample
from plumefinder.model.team import Team

PERIOD_S = 0.2
SURVEYED_WITHIN_M = 1.5  # As good as a GPS, unless position_error_m in [carrier] says better.


def with_fixed_position(devices: list[Device], team: Team, board_utc_s: Callable[[], float]) -> list[Device]:
    if (position := team.position) is None:
        return devices

    async def fixes() -> AsyncGenerator[Sample]:
        while True:
            utc_s = board_utc_s()
            yield Fix(*position, utc_s % 86_400, datetime.fromtimestamp(utc_s, UTC), error_m=SURVEYED_WITHIN_M)
            yield Course(0.0, None)
            await asyncio.sleep(PERIOD_S)

    post = Device(Part.GNSS, fixes, SILENT_S, "Check position in [team].")
    return [post, *(device for device in devices if device.part is not Part.GNSS)]
