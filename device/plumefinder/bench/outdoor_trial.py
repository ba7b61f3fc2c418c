"""One search in a named scenario, scored against its truth."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from statistics import median

import numpy as np

from plumefinder.bench.tables import Score
from plumefinder.emulator.motions import MOTIONS
from plumefinder.emulator.open_air import Weather
from plumefinder.emulator.scenarios import SCENARIOS
from plumefinder.emulator.trial import Step, ends_the_search, is_all_located, located_sources, search, search_together
from plumefinder.emulator.world import Leak, World
from plumefinder.emulator.yard import open_air_of
from plumefinder.finder import Finder
from plumefinder.model.gases import GASES
from plumefinder.model.state import Source, State, Status

LATER_S = 60.0
RULE_OUT_G_PER_S = 2.0
FOUND_WITHIN_M = 8.0
RATE_RATIO = 2.0
TURN_DEG = 30.0
CHANGE_AFTER_S, FOLLOW_S = 20.0, 300.0


@dataclass(frozen=True, slots=True)
class Trial:
    """All is as it stood when the search ended, unless it says otherwise."""

    seed: int
    leaks: tuple[Leak, ...]
    weather: Weather
    state: State
    ended_s: float
    time_s: float  # The time limit, unless the leaks were located or, with none, ruled out.
    is_located: bool
    scores: tuple[Score, ...]  # Each located source, against the nearest leak.
    rate_ratios: tuple[float, ...]  # Estimated over true, for the same.
    is_wrong: bool  # Some located source has no leak in its ellipse.
    ruled_out_g_per_s: float | None  # Only if it ended at no_source.
    is_false_all_clear: bool
    warnings: tuple[str, ...]  # Every one shown until then.
    peak_8_s_percent_lel: float
    peak_1_s_percent_lel: float
    steady_s: float  # The median time between turns of the needle.
    later: tuple[Score, ...] = ()
    all_found_s: float | None = None  # With several leaks: when each had a located source within 8 m.
    followed_s: float | None = None  # With a changing leak: from the change until the state showed it.
    track: tuple[Step, ...] = ()  # Also the steps after the end.


def run_trial(
    scenario: str, seed: int, motion: str | None = None, *, goes_on: bool = False, keeps_track: bool = False
) -> Trial:
    """Without a motion the walker follows the needle. `goes_on` scores a located leak again a minute later."""
    rng = np.random.default_rng(seed)
    world = SCENARIOS[scenario](rng)
    air = open_air_of(world)
    air.leaks = [replace(leak, changes=()) for leak in world.leaks]  # A change waits until its leak is located.
    track: list[Step] = []
    finder, route = Finder(world.config, seed), MOTIONS[motion] if motion else None
    steps = search_together(world, finder, rng) if world.teammates else search(world, finder, rng, route)
    steps = _recorded(steps, track)
    end = next(step for step in steps if _is_over(step.state, world) or step.reading.time_s >= world.time_limit_s)
    trial = _scored(world, seed, track)
    if trial.is_located and world.leaks:
        if len(world.leaks) > 1:
            trial = replace(trial, all_found_s=_all_found_s(world, end, steps))
        elif world.leaks[0].changes:
            trial = replace(trial, followed_s=_followed_s(world, trial.ended_s + CHANGE_AFTER_S, steps))
        elif goes_on:
            *_, later = islice(steps, round(LATER_S / world.reading_period_s))
            leak = world.leaks[0]
            trial = replace(trial, later=tuple(Score.of(s, *leak.place_m) for s in _nearest(later.state, leak)))
    return replace(trial, track=tuple(track)) if keeps_track else trial


def is_rate_close(ratio: float) -> bool:
    return 1 / RATE_RATIO <= ratio <= RATE_RATIO


def steady_s(needle: Sequence[tuple[float, float | None]]) -> float:
    """Of (time_s, heading_deg). A turn is counted from the heading at the last one, so that a slow swing counts too."""
    turns_s, held_deg = [needle[0][0]], None
    for time_s, heading_deg in needle:
        if held_deg is None:
            held_deg = heading_deg
        elif heading_deg is not None and abs(math.remainder(heading_deg - held_deg, 360.0)) > TURN_DEG:
            turns_s.append(time_s)
            held_deg = heading_deg
    return median(after_s - before_s for before_s, after_s in pairwise([*turns_s, needle[-1][0]]))


def _recorded(steps: Iterator[Step], track: list[Step]) -> Iterator[Step]:
    for step in steps:
        track.append(step)
        yield step


def _ruled_out_g_per_s(state: State) -> float | None:
    return state.ruled_out_g_per_s if state.status is Status.NO_SOURCE else None


def _is_over(state: State, world: World) -> bool:
    can_rule_out_more = not world.leaks and (_ruled_out_g_per_s(state) or 0.0) > RULE_OUT_G_PER_S
    return ends_the_search(state, world) and not can_rule_out_more


def _scored(world: World, seed: int, track: Sequence[Step]) -> Trial:
    end, leaks, gas = track[-1], world.leaks, GASES[world.config.gas]
    sources, ruled_out = located_sources(end.state), _ruled_out_g_per_s(end.state)
    pairs = [(s, min(leaks, key=lambda leak: s.distance_m(*leak.place_m))) for s in sources if leaks]
    missed = [leak for leak in leaks if all(leak is not found for _, found in pairs)]
    is_located, units = is_all_located(end.state, world), 1 + len(world.teammates)
    return Trial(
        seed=seed,
        leaks=leaks,
        weather=open_air_of(world).weather,
        state=end.state,
        ended_s=end.reading.time_s,
        time_s=end.reading.time_s if is_located == bool(leaks) else world.time_limit_s,
        is_located=is_located,
        scores=tuple(Score.of(source, *leak.place_m) for source, leak in pairs),
        rate_ratios=tuple((source.rate_g_per_s or 0.0) / leak.rate_at(0.0) for source, leak in pairs),
        is_wrong=any(not any(source.holds(*leak.place_m) for leak in leaks) for source in sources),
        ruled_out_g_per_s=ruled_out,
        is_false_all_clear=ruled_out is not None and any(leak.rate_at(0.0) >= ruled_out for leak in missed),
        warnings=tuple(dict.fromkeys(warning for step in track for warning in step.state.warnings)),
        peak_8_s_percent_lel=gas.percent_lel(max(step.peak_8_s_ppm for step in track[-units:])),
        peak_1_s_percent_lel=gas.percent_lel(max(step.peak_1_s_ppm for step in track[-units:])),
        steady_s=steady_s([(step.reading.time_s, step.state.heading_deg) for step in track[::units]]),
    )


def _nearest(state: State, leak: Leak) -> list[Source]:
    """The source nearest to the leak, if there is any."""
    return sorted(state.sources, key=lambda source: source.distance_m(*leak.place_m))[:1]


def _all_found_s(world: World, step: Step, steps: Iterator[Step]) -> float | None:
    while step.reading.time_s <= world.time_limit_s:
        sources = located_sources(step.state)
        if all(any(s.distance_m(*leak.place_m) <= FOUND_WITHIN_M for s in sources) for leak in world.leaks):
            return step.reading.time_s
        step = next(steps)
    return None


def _followed_s(world: World, change_s: float, steps: Iterator[Step]) -> float | None:
    (leak,) = world.leaks
    rate_g_per_s = leak.rate_at(math.inf)
    open_air_of(world).leaks = [replace(leak, changes=((change_s, rate_g_per_s),))]

    def shows_it(source: Source) -> bool:
        if not rate_g_per_s:
            return source.stopped
        return not source.stopped and is_rate_close((source.rate_g_per_s or 0.0) / rate_g_per_s)

    for step in islice(steps, round((CHANGE_AFTER_S + FOLLOW_S) / world.reading_period_s)):
        if step.reading.time_s >= change_s and any(map(shows_it, _nearest(step.state, leak))):
            return step.reading.time_s - change_s
    return None
