"""Runs async tests against the emulated unit, on virtual time."""

import asyncio
import functools

import numpy as np

from plumefinder import Config
from plumefinder.emulator.clock import VIRTUAL, PacedLoop
from plumefinder.emulator.fittings import fitted
from plumefinder.emulator.lab import lab_world
from plumefinder.emulator.meadow import meadow_world
from plumefinder.emulator.rig import Rig


def on_virtual_time(test, speed=VIRTUAL):
    @functools.wraps(test)
    def run(*arguments, **named):
        with asyncio.Runner(loop_factory=lambda: PacedLoop(speed)) as runner:
            runner.run(test(*arguments, **named))

    return run


def lab_rig(folder, sensor="fast", anemometer="none", stands=False, config_problem=None, is_real_time=False, **told):
    rng = np.random.default_rng(0)
    world = fitted(lab_world(rng), sensor, anemometer)
    checked = Config.model_validate(told)
    world = world.told(**{name: getattr(checked, name) for name in told})
    rig = Rig(world, rng, folder, config_problem=config_problem, is_real_time=is_real_time)
    if stands:
        rig.steer = lambda: None
    return rig


def meadow_rig(folder, sensor=None, anemometer=None, **told):
    """It stands still with the source capped, so that its only whiffs are those that a test adds."""
    rng = np.random.default_rng(0)
    checked = Config.model_validate(told)
    world = meadow_world(rng).told(**{name: getattr(checked, name) for name in told})
    rig = Rig(fitted(world, sensor, anemometer), rng, folder)
    rig.steer, rig.is_source_capped = lambda: None, True
    return rig


choose = Rig.choose


async def tones_during(rig, span_s):
    tones_hz = set()
    for _ in range(round(span_s / 0.02)):
        await asyncio.sleep(0.02)
        tones_hz.add(rig.tone_hz)
    return tones_hz - {None}
