"""What befalls a unit in a shift: faults, clouds of gas, a full disk, and whoever presses its buttons."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from plumefinder.drivers.mps import RESTARTED_IN_GAS, MpsState
from plumefinder.drivers.mps_protocol import STATUSES
from plumefinder.drivers.panel import LEFT, MIDDLE, RIGHT
from plumefinder.emulator.faults import Fault
from plumefinder.emulator.rig import Rig
from plumefinder.screen.view import MenuView

QUIET_SHARE = 0.05  # The shift's end has no trouble, so that the unit must have come back from all of it.
SHORTEST_S, LONGEST_SHARE = 0.5, 1 / 72  # Of the shift: ten minutes in twelve hours.
FULL_DISK_SHARES = (0.1, 0.5)
CLOUD_PPM = (3000.0, 80_000.0)
FIDDLES_PER_H, LEAST_FIDDLES = 8, 12
POWER_CYCLE_POLL_S = 10.0
RESTARTING_CHOICES = ("New search", "Gas")


@dataclass(frozen=True, slots=True)
class Trouble:
    name: str
    from_s: float
    until_s: float
    begin: Callable[[], object]
    end: Callable[[], object]


def drawn_troubles(rig: Rig, rng: np.random.Generator, span_s: float, keeps_its_search: bool) -> list[Trouble]:
    """Each fault about once an hour, at random, so that they overlap; more clouds, fewer crashes, one full disk."""
    busy_s, times = (1 - QUIET_SHARE) * span_s, max(round(span_s / 3600), 1)

    def spans_s(count: int) -> list[tuple[float, float]]:
        lengths_s = np.exp(rng.uniform(math.log(SHORTEST_S), math.log(LONGEST_SHARE * span_s), count))
        starts_s = rng.uniform(0.0, busy_s - lengths_s)
        return list(zip(starts_s.tolist(), (starts_s + lengths_s).tolist(), strict=True))

    def fault(kind: Fault, from_s: float, until_s: float) -> Trouble:
        return Trouble(kind, from_s, until_s, partial(rig.faults.add, kind), partial(rig.faults.discard, kind))

    def setting(owner: object, name: str, value: float, from_s: float, until_s: float) -> Trouble:
        return Trouble(name, from_s, until_s, partial(setattr, owner, name, value), partial(setattr, owner, name, 0))

    counts = dict.fromkeys(Fault, times) | {
        Fault.FULL_DISK: 0,
        Fault.CRASH: 0 if keeps_its_search else math.ceil(times / 4),
    }
    full_s = float(rng.uniform(*FULL_DISK_SHARES)) * span_s
    fills_s = rng.uniform(0.0, busy_s - full_s)
    return [
        fault(Fault.FULL_DISK, fills_s, fills_s + full_s),
        *(fault(kind, *span) for kind, count in counts.items() for span in spans_s(count)),
        *(setting(rig.mps, "status", int(rng.choice(list(STATUSES))), *span) for span in spans_s(times)),
        *(setting(rig, "added_ppm", math.exp(rng.uniform(*np.log(CLOUD_PPM))), *span) for span in spans_s(4 * times)),
    ]


async def fiddle(rig: Rig, rng: np.random.Generator, span_s: float, keeps_its_search: bool) -> None:
    """Now and then, a burst of random presses. It may choose anything but to shut the unit down."""
    loop = asyncio.get_running_loop()
    barred = ("Shut down", *(RESTARTING_CHOICES if keeps_its_search else ()))
    count = max(round(FIDDLES_PER_H * span_s / 3600), LEAST_FIDDLES)
    for at_s in np.sort(rng.uniform(0.0, (1 - QUIET_SHARE) * span_s, count)).tolist():
        await asyncio.sleep(at_s - loop.time())
        for _ in range(rng.integers(1, 8)):
            menu = _menu_of(rig)
            for _ in range(rng.integers(len(menu.items)) if menu else 0):
                await rig.press(LEFT)
            button, menu = int(rng.choice([LEFT, MIDDLE, RIGHT], p=[0.2, 0.6, 0.2])), _menu_of(rig)
            await rig.press(RIGHT if menu and menu.items[menu.selected] in barred else button)


async def power_cycle_after_restart_in_gas(rig: Rig) -> None:
    """Stands in for switching the unit off and on, which would end the process that is being measured."""
    driver = rig.unit.mps_driver
    while True:
        await asyncio.sleep(POWER_CYCLE_POLL_S)
        if rig.unit.instrument.gas.sample.detail == RESTARTED_IN_GAS:
            rig.mps.power_up()
            driver.set_state(MpsState())


def _menu_of(rig: Rig) -> MenuView | None:
    return view.menu if (view := rig.view) else None
