"""The drone's targets: searches through the real unit and the virtual autopilot, and flights with faults."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

import numpy as np

from plumefinder.bench.flights_faults import (
    Forgiving,
    Hasty,
    IgnoresFailsafes,
    IgnoresGlitchFlag,
    Verdict,
    faulty_flight,
)
from plumefinder.bench.flights_oracle import BREACHES
from plumefinder.bench.tables import Findings, Row, Score, accuracy, run_all, share_of
from plumefinder.emulator.emulation import run_emulation
from plumefinder.emulator.fittings import fitted, flown
from plumefinder.emulator.scenarios import SCENARIOS
from plumefinder.emulator.trial import located_sources
from plumefinder.emulator.world import DroneName
from plumefinder.estimators.protocol import Progress
from plumefinder.model.errors import InputError, suggest
from plumefinder.model.state import Status
from plumefinder.unit.helm import Helm

SEARCH_ROWS, FAULTS_ROW = ("drone", "drone_break"), "faults"
FIRMWARES: tuple[DroneName, ...] = ("ardupilot", "px4")
HELMS = {
    "real": Helm,
    "resumes without a new switch": Forgiving,
    "no margin for lapse or braking": Hasty,
    "ignores the failsafe parameters": IgnoresFailsafes,
    "ignores the GPS glitch flag": IgnoresGlitchFlag,
}
DEFECT_FLIGHTS = 60


@dataclass(frozen=True, slots=True)
class Searched:
    time_s: float  # From the switch going on; the time limit, if the leak was not located.
    score: Score | None
    is_false_all_clear: bool = False


def flown_search(scenario: str, seed: int) -> Searched:
    rng = np.random.default_rng(seed)
    world = flown(fitted(SCENARIOS[scenario](rng)), FIRMWARES[seed % len(FIRMWARES)])
    emulation = run_emulation(world, rng, seed)
    advice = emulation.searcher.advice if emulation.searcher else None
    if advice and (located := located_sources(advice.state)):
        return Searched(emulation.time_s, Score.of(located[0], *world.leaks[0].place_m))
    ruled_out = advice.state.ruled_out_g_per_s if advice and advice.state.status is Status.NO_SOURCE else None
    return Searched(world.time_limit_s, None, world.leaks[0].rate_at(0.0) >= (ruled_out or math.inf))


def flight_findings(rows: Sequence[str], seeds: Sequence[int], flights: int, jobs: int, progress: Progress) -> Findings:
    known = (*SEARCH_ROWS, FAULTS_ROW)
    for row in set(rows) - set(known):
        raise InputError(f"--rows: '{row}' is not a row. {suggest(row, known)}")
    groups: dict[str, list[Callable[[], Searched | Verdict]]] = {
        row: [partial(flown_search, row, seed) for seed in seeds] for row in SEARCH_ROWS if row in (rows or known)
    }
    for name, helm in HELMS.items() if FAULTS_ROW in (rows or known) else ():
        count = flights if helm is Helm else min(flights, DEFECT_FLIGHTS)
        groups[name] = [partial(faulty_flight, seeds[0] + number, helm) for number in range(count)]
    outcomes = iter(run_all([task for tasks in groups.values() for task in tasks], jobs, progress))
    tables: dict[str, list[Row]] = {"searches": [], "faults": []}
    for name, tasks in groups.items():
        own = [next(outcomes) for _ in tasks]
        if name in SEARCH_ROWS:
            tables["searches"].append(_search_row(name, [one for one in own if isinstance(one, Searched)]))
        else:
            tables["faults"].append(_faults_row(name, [one for one in own if isinstance(one, Verdict)]))
    return Findings(tables)


def _search_row(scenario: str, searches: list[Searched]) -> Row:
    return {
        "scenario": scenario,
        "trials": len(searches),
        "located": share_of(search.score is not None for search in searches),
        "median_s": median(search.time_s for search in searches),
        **accuracy([search.score for search in searches if search.score]),
        "false_all_clears": sum(search.is_false_all_clear for search in searches),
    }


def _faults_row(steering: str, verdicts: list[Verdict]) -> Row:
    return {
        "steering": steering,
        "flights": len(verdicts),
        "moving_setpoints": sum(verdict.moving_setpoints for verdict in verdicts),
        "km": sum(verdict.travelled_m for verdict in verdicts) / 1000,
        "kills_under_way": sum(verdict.kills_under_way for verdict in verdicts),
        **{name: sum(name in verdict.breaches for verdict in verdicts) for name in BREACHES},
    }
