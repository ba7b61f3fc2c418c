"""Timings. Each is a ratio to a peer or to a smaller input, taken turn about in one run."""

import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean, median

import numpy as np
from threadpoolctl import threadpool_limits

from plumefinder.bench.commands_cost import cost_of
from plumefinder.bench.commands_inputs import write_survey
from plumefinder.bench.peers import direct_information_nats, stone_soup_steps
from plumefinder.bench.tables import Findings, Row
from plumefinder.emulator.lab import BENCH, CONFIG, HEIGHT_M, drawn_lab_world
from plumefinder.emulator.trial import search, until_the_end
from plumefinder.estimators.anderson import AndersonEstimator, reading_nodes
from plumefinder.estimators.conditioning import Conditioner
from plumefinder.estimators.protocol import Progress
from plumefinder.finder import Finder
from plumefinder.guidance.information import information_nats
from plumefinder.mission.survey import read_survey
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Config
from plumefinder.model.reading import Reading

ROUNDS = 5
PEER_STEPS = 10
LONG_SEARCH_READINGS = 3000
ENLARGEMENT = 10


def speed_findings(surveys: Sequence[Path], seed: int, progress: Progress) -> Findings:
    with threadpool_limits(1):
        tables = {"surface": [surface_row(seed)], "update": _update_rows(seed, progress), "locate": []}
    for done, path in enumerate(surveys, start=1):
        tables["locate"].append(_locate_row(path))
        progress(0.5 + 0.5 * done / len(surveys))
    return Findings(tables)


def _ms(work: Callable[..., object], *arguments: object) -> float:
    start_s = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start_s)


def surface_row(seed: int, rounds: int = ROUNDS) -> Row:
    """3,500 particles, 400 points, 32 nodes."""
    estimator = AndersonEstimator(CONFIG, BENCH, np.random.default_rng(seed))
    like = (
        Conditioner((None, None), CONFIG.sensor, CONFIG.carrier, CONFIG.site)
        .condition(Reading(time_s=0.0, east_m=0.0, north_m=0.0, ppm=2.0))
        .observation
    )
    assert like
    grid_m = np.meshgrid(np.linspace(*BENCH.east_m, 20), np.linspace(*BENCH.north_m, 20), HEIGHT_M)
    points_m = np.stack(grid_m, axis=-1).reshape(-1, 3)
    nodes_ppm, weights_ppm, top_ppm = reading_nodes(estimator.deviation_ppm)
    terms, local_m = (
        np.asfortranarray(estimator.kernel_terms(like), float),
        estimator.local_m(points_m).astype(float),
    )
    arguments = (terms, local_m, nodes_ppm, weights_ppm, estimator.deviation_ppm, top_ppm)

    def binned() -> Floats:
        return information_nats(estimator.outcomes(points_m, like))

    exact = direct_information_nats(*arguments)
    error = np.abs(binned() - exact).max() / exact.max()
    times_ms = [
        (_ms(direct_information_nats, *arguments), median(_ms(binned) for _ in range(5))) for _ in range(rounds)
    ]
    direct_ms, binned_ms = map(median, zip(*times_ms, strict=True))
    return {
        "direct_ms": direct_ms,
        "binned_ms": binned_ms,
        "times_faster": direct_ms / binned_ms,
        "worst_error": float(error),
    }


def _update_rows(seed: int, progress: Progress) -> list[Row]:
    peer = stone_soup_steps()
    next(peer)
    works = [("anderson", None), ("plume", None), ("plume", LONG_SEARCH_READINGS)]
    peer_ms: list[float] = []
    own_ms: list[list[float]] = [[] for _ in works]
    for done in range(ROUNDS):
        peer_ms += [_ms(next, peer) for _ in range(PEER_STEPS)]
        for (estimator, count), times_ms in zip(works, own_ms, strict=True):
            times_ms += _update_times_ms(estimator, count, seed + done)
        progress(0.5 * (done + 1) / ROUNDS)
    return [
        {
            "estimator": estimator,
            "search": f"{count} readings" if count else "until located",
            "mean_ms": fmean(times_ms),
            "worst_ms": max(times_ms),
            "stone_soup_ms": median(peer_ms),
            "times_faster": median(peer_ms) / fmean(times_ms),
        }
        for (estimator, count), times_ms in zip(works, own_ms, strict=True)
    ]


def _update_times_ms(estimator: str, count: int | None, seed: int) -> list[float]:
    """A search, then the same readings again with only the Finder on the clock."""
    rng = np.random.default_rng(seed)
    world = drawn_lab_world(rng)
    config = world.config.model_copy(update={"estimator": estimator})
    steps = search(world, Finder(config, seed), rng)
    readings = [step.reading for step in (islice(steps, count) if count else until_the_end(steps, world))]
    finder = Finder(config, seed)
    return [_ms(finder.update, reading) for reading in readings]


def _locate_row(path: Path) -> Row:
    readings = read_survey(path, Config()).readings
    config = path.with_suffix(".toml")
    options = ["--config", str(config)] if config.exists() else []
    cost_of("locate", path, *options)  # Compiles, if nothing has yet.
    usual = cost_of("locate", path, *options)
    with tempfile.TemporaryDirectory() as folder:
        longer = cost_of(
            "locate", write_survey(Path(folder, "longer.csv"), readings, ENLARGEMENT * len(readings)), *options
        )
    return {
        "file": path.name,
        "rows": len(readings),
        "time_s": usual.wall_s,
        "memory_mb": usual.peak_mb,
        "ten_times_rows_s": longer.wall_s,
        "ten_times_rows_mb": longer.peak_mb,
    }
