"""One search: a carrier steered through a world by the Finder, or along a route of its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from plumefinder.emulator.carrier import Carrier
from plumefinder.emulator.motions import Motion, Route
from plumefinder.emulator.world import World, unit_name
from plumefinder.finder import Finder
from plumefinder.model.reading import Reading
from plumefinder.model.state import Source, State, Status


@dataclass(frozen=True, slots=True)
class Step:
    reading: Reading
    state: State
    true_place_m: tuple[float, float]
    peak_8_s_ppm: float  # The highest true gas so far, averaged over 8 s.
    peak_1_s_ppm: float


def search(world: World, finder: Finder, rng: np.random.Generator, motion: Motion | None = None) -> Iterator[Step]:
    """Steps for as long as the caller wants them. Without a motion, the carrier follows the needle."""
    carrier, route = Carrier(world, rng), Route(world, motion(world, rng)) if motion else None
    heading_deg = None
    while True:
        reading = carrier.step(heading_deg)
        if blocked := carrier.take_blocked():
            finder.apply(blocked)
        state = finder.update(reading)
        heading_deg = route.heading_deg(carrier.position_m, blocked is not None) if route else state.heading_deg
        carrier.heed(state)
        yield _step(carrier, reading, state)


def search_together(world: World, finder: Finder, rng: np.random.Generator) -> Iterator[Step]:
    """Units that share one Finder, each following its own needle. Their steps come in turn."""
    carriers = {unit_name(n): Carrier(own, rng, n == 0) for n, own in enumerate((world, *world.teammates))}
    headings_deg: dict[str, float | None] = dict.fromkeys(carriers)
    while True:
        for name, carrier in carriers.items():
            reading = replace(carrier.step(headings_deg[name]), unit=name)
            state = finder.update(reading)
            headings_deg[name] = state.heading_deg
            yield _step(carrier, reading, state)


def _step(carrier: Carrier, reading: Reading, state: State) -> Step:
    peaks_ppm = carrier.exposure_8_s.peak_ppm, carrier.exposure_1_s.peak_ppm
    return Step(reading, state, tuple(carrier.position_m.tolist()), *peaks_ppm)


def located_sources(state: State) -> list[Source]:
    return [source for source in state.sources if source.located]


def is_all_located(state: State, world: World) -> bool:
    """As many sources are located as there are leaks, rightly or not. With no leak, one is enough."""
    return len(located_sources(state)) >= max(len(world.leaks), 1)


def ends_the_search(state: State, world: World) -> bool:
    return state.status is Status.NO_SOURCE or is_all_located(state, world)


def until_the_end(steps: Iterator[Step], world: World) -> Iterator[Step]:
    for step in steps:
        yield step
        if ends_the_search(step.state, world) or step.reading.time_s >= world.time_limit_s:
            return
