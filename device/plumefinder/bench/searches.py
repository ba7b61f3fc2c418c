"""Anderson and Leang's (2025) experiments, sections 5 and 6, and searches in a movie."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean, median

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import ttest_ind

from plumefinder.bench.tables import Findings, Row, Score, accuracy, share_of
from plumefinder.emulator.lab import PUBLISHED_LEAK, drawn_lab_world, lab_world
from plumefinder.emulator.motions import MOTIONS
from plumefinder.emulator.movie import load_movie, movie_world
from plumefinder.emulator.trial import search, until_the_end
from plumefinder.emulator.world import World
from plumefinder.estimators.protocol import Progress
from plumefinder.finder import Finder
from plumefinder.model.config import Area, Config, SourceRanges
from plumefinder.model.state import Status

LATER_S = 30.0
LIVE_LEAK = replace(PUBLISHED_LEAK, rate_g_per_s=0.0788)

# The tables' rates are not physical, so each range is scaled until its middle is the real leak.
TABLE_2 = (Area(east_m=(0.3, 3.6), north_m=(0.27, 2.3)), (0.0062, 0.0134), (2.0, 4.0))
TABLE_3 = (Area(east_m=(0.3, 3.8), north_m=(0.2, 2.4)), (0.0263, 0.131), (1.0, 4.0))


@dataclass(frozen=True, slots=True)
class Arm:
    leak: str
    estimator: str
    motion: str
    make_world: Callable[[np.random.Generator], World]
    published: tuple[Area, tuple[float, float], tuple[float, float]] | None = None

    def told(self, world: World) -> Config:
        config = world.config.model_copy(update={"estimator": self.estimator})
        if self.published is None:
            return config
        area, rates, speeds = self.published
        source = SourceRanges(height_m=config.source.height_m, rate_g_per_s=rates)
        wind = config.wind.model_copy(update={"speed_mps": speeds})
        return config.model_copy(update={"area": area, "source": source, "wind": wind})


@dataclass(frozen=True, slots=True)
class Trial:
    time_s: float  # The time limit, if the leak was not located.
    then: Score | None  # When it was located.
    later: Score | None


def run_trial(arm: Arm, seed: int) -> Trial:
    rng = np.random.default_rng(seed)
    world = arm.make_world(rng)
    steps = search(world, Finder(arm.told(world), seed), rng, MOTIONS.get(arm.motion))
    *_, end = until_the_end(steps, world)
    if end.state.status is not Status.LOCATED:
        return Trial(world.time_limit_s, None, None)
    *_, later = islice(steps, round(LATER_S / world.reading_period_s))
    then, after = (
        Score.of(step.state.sources[0], *world.leaks[0].place_m) if step.state.sources else None
        for step in (end, later)
    )
    return Trial(end.reading.time_s, then, after)


def lab_experiment(seeds: Sequence[int], progress: Progress) -> Findings:
    arms = _both_motions("published", lab_world, "anderson", TABLE_2)
    arms += [Arm("drawn", estimator, "guided", drawn_lab_world) for estimator in ("anderson", "plume")]
    return _experiment(arms, seeds, progress)


def live_experiment(seeds: Sequence[int], progress: Progress) -> Findings:
    return _experiment(
        _both_motions("live", partial(lab_world, leak=LIVE_LEAK), "anderson_live", TABLE_3), seeds, progress
    )


def movie_experiment(path: Path, seeds: Sequence[int], progress: Progress) -> Findings:
    make_world = partial(movie_world, load_movie(path))
    return _experiment([Arm(path.stem, name, "guided", make_world) for name in ("anderson", "plume")], seeds, progress)


def _both_motions(
    leak: str,
    make_world: Callable[[np.random.Generator], World],
    baseline: str,
    published: tuple[Area, tuple[float, float], tuple[float, float]],
) -> list[Arm]:
    return [
        Arm(leak, estimator, motion, make_world, table)
        for estimator, table in ((baseline, published), ("plume", None))
        for motion in ("guided", "random")
    ]


def _experiment(arms: list[Arm], seeds: Sequence[int], progress: Progress) -> Findings:
    trials: dict[Arm, list[Trial]] = {arm: [] for arm in arms}
    for done, (arm, seed) in enumerate(((arm, seed) for seed in seeds for arm in arms), start=1):
        trials[arm].append(run_trial(arm, seed))
        progress(done / len(arms) / len(seeds))
    pairs = [(replace(arm, motion="guided"), arm) for arm in arms if arm.motion == "random"]
    tables = {
        "searches": [_summary(arm, trials[arm]) for arm in arms],
        "welch": [_welch(guided, trials[guided], trials[random]) for guided, random in pairs],
    }
    return Findings(tables, _figure({arm: trials[arm] for pair in pairs for arm in pair}) if pairs else None)


def _summary(arm: Arm, trials: list[Trial]) -> Row:
    times_s = [trial.time_s for trial in trials]
    later = accuracy([trial.later for trial in trials if trial.later])
    return {
        "leak": arm.leak,
        "estimator": arm.estimator,
        "motion": arm.motion,
        "trials": len(trials),
        "located": len(_errors_m(trials)),
        "located_wrongly": share_of(trial.then is not None and not trial.then.is_held for trial in trials),
        "mean_s": fmean(times_s),
        "median_s": median(times_s),
        **accuracy([trial.then for trial in trials if trial.then]),
        **{f"later_{name}": value for name, value in later.items()},
    }


def _errors_m(trials: list[Trial]) -> list[float]:
    return [trial.then.error_m for trial in trials if trial.then]


def _welch(arm: Arm, guided: list[Trial], random: list[Trial]) -> Row:
    def p_value(first: list[float], second: list[float]) -> float | None:
        if min(len(set(first)), len(set(second))) < 2:
            return None
        return float(ttest_ind(first, second, equal_var=False).pvalue)

    guided_s, random_s = ([trial.time_s for trial in trials] for trials in (guided, random))
    return {
        "estimator": arm.estimator,
        "guided_times_faster": fmean(random_s) / fmean(guided_s),
        "p_time": p_value(guided_s, random_s),
        "p_error": p_value(_errors_m(guided), _errors_m(random)),
    }


def _figure(trials: dict[Arm, list[Trial]]) -> Figure:
    """The counterpart of the paper's Fig. 8."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    labels = [f"{arm.estimator}\n{arm.motion}" for arm in trials]
    times, errors = figure.subplots(1, 2)
    times.boxplot([[trial.time_s for trial in row] for row in trials.values()], tick_labels=labels)
    errors.boxplot([_errors_m(row) for row in trials.values()], tick_labels=labels)
    for axes, label in ((times, "time to locate (s)"), (errors, "error when located (m)")):
        axes.set(ylabel=label, ylim=(0, None))
        axes.grid(axis="y", alpha=0.3)
    return figure
