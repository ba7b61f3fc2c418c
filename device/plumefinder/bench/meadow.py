"""Myrick and Baker's (2011) experiment in the simulated meadow: Table 3, honesty, guidance and speed."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import fmean, median
from typing import get_args

import numpy as np

from plumefinder.bench.direct_marginal import marginal_speed
from plumefinder.bench.tables import Findings, Row, Score, accuracy, median_of, run_all, share_of
from plumefinder.emulator.meadow import FALSE_HITS_PER_S, PARCEL_AREA_M2, Truth, meadow_world, station_readings
from plumefinder.emulator.trial import search, until_the_end
from plumefinder.emulator.world import World
from plumefinder.estimators.protocol import Progress
from plumefinder.finder import Finder
from plumefinder.mission.hit_findings import HitFindings
from plumefinder.model.reading import Reading
from plumefinder.model.state import State, Status

# Table 3: the true parcel area and rate of false hits, and how many of the best stations are left out.
ANALYSES = {
    "low p_FA": (PARCEL_AREA_M2, FALSE_HITS_PER_S, 0),
    "low p_FA, 3 best stations left out": (PARCEL_AREA_M2, FALSE_HITS_PER_S, 3),
    "high p_FA": (2.73, 0.014, 0),
    "high p_FA, 3 best stations left out": (2.73, 0.014, 3),
}
PARTS = 4  # Of a run, timed apart.


def meadow_findings(seeds: Sequence[int], guided_seeds: Sequence[int], jobs: int, progress: Progress) -> Findings:
    surveys: list[tuple[Truth, str]] = [*(("parcels", name) for name in ANALYSES), ("filaments", "low p_FA")]
    searches: list[tuple[Truth, str]] = list(product(get_args(Truth), ("guided", "random stations")))
    tasks = [partial(_survey, *row, seed) for row in surveys for seed in seeds]
    tasks += [partial(_search, *row, seed) for row in searches for seed in guided_seeds]
    results = iter(run_all(tasks, jobs, progress))
    tables = {
        "surveys": [_survey_row(*row, [next(results) for _ in seeds]) for row in surveys],
        "searches": [_search_row(*row, [next(results) for _ in guided_seeds]) for row in searches],
    }
    world, readings = _record("parcels", "low p_FA", seeds[0])
    return Findings(
        tables | {"live update": [_live_cost(world, readings)], "marginal": [marginal_speed(world, readings)]}
    )


def _record(truth: Truth, analysis: str, seed: int) -> tuple[World, list[Reading]]:
    area_m2, false_per_s, left_out = ANALYSES[analysis]
    rng = np.random.default_rng(seed)
    world = replace(meadow_world(rng, truth, area_m2), false_hits_per_s=false_per_s)
    readings = list(station_readings(world, rng))
    hits = {place: sum(bool(r.hit) for r in readings if (r.east_m, r.north_m) == place) for place in world.stations_m}
    kept = set(sorted(hits, key=hits.__getitem__, reverse=True)[left_out:])
    return world, [reading for reading in readings if (reading.east_m, reading.north_m) in kept]


def _survey(truth: Truth, analysis: str, seed: int) -> Row:
    world, readings = _record(truth, analysis, seed)
    finder, true_m = Finder(world.config, seed), world.leaks[0].place_m
    source, findings = finder.survey(readings).sources[0], HitFindings.of(finder)
    best = findings and findings.published
    return {
        "hits": sum(bool(reading.hit) for reading in readings),
        "score": Score.of(source, *true_m),
        "located": source.located,
        "ml_error_m": abs(best.place_m - complex(*true_m)) if best else math.inf,
        "ml_area_m2": best and best.parcel_area_m2,
        "ml_p_fa": best and best.false_hit_chance,
        "bits_per_s": best and best.bits_per_s,
    }


def _survey_row(truth: str, analysis: str, trials: list[Row]) -> Row:
    figures = ("hits", "ml_error_m", "ml_area_m2", "ml_p_fa", "bits_per_s")
    return {
        "truth": truth,
        "analysis": analysis,
        "located": share_of(trial["located"] for trial in trials),
        **accuracy([trial["score"] for trial in trials]),
        "located_wrongly": share_of(trial["located"] and not trial["score"].is_held for trial in trials),
        **{name: median_of(trial[name] for trial in trials if trial[name] is not None) for name in figures},
    }


def _search(truth: Truth, motion: str, seed: int) -> Row:
    rng = np.random.default_rng(seed)
    world = meadow_world(rng, truth)
    finder = Finder(world.config, seed)
    if motion == "guided":
        steps = ((step.reading, step.state) for step in until_the_end(search(world, finder, rng), world))
    else:
        steps = ((reading, finder.update(reading)) for reading in station_readings(world, rng))
    located: tuple[Reading, State] | None = next((step for step in steps if step[1].status is Status.LOCATED), None)
    if located is None:
        return {"time_s": world.time_limit_s, "score": None}
    return {"time_s": located[0].time_s, "score": Score.of(located[1].sources[0], *world.leaks[0].place_m)}


def _search_row(truth: str, motion: str, trials: list[Row]) -> Row:
    return {
        "truth": truth,
        "motion": motion,
        "located": share_of(trial["score"] is not None for trial in trials),
        "median_s": median(trial["time_s"] for trial in trials),
        **accuracy([trial["score"] for trial in trials if trial["score"]]),
    }


def _live_cost(world: World, readings: list[Reading]) -> Row:
    """The second of two runs, so that no kernel is being loaded."""
    costs_ms: list[float] = []
    for some in (readings[:600], readings):
        finder, costs_ms = Finder(world.config), []
        for reading in some:
            started_s = time.process_time()
            finder.update(reading)
            costs_ms.append(1e3 * (time.process_time() - started_s))
    parts = {f"quarter_{n}_ms": float(part.mean()) for n, part in enumerate(np.array_split(costs_ms, PARTS), start=1)}
    return {"mean_ms": fmean(costs_ms), **parts, "slowest_ms": max(costs_ms)}
