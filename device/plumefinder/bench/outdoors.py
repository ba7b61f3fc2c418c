"""Searches in every scenario of the yard, and by the baseline motions, as tables."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import median

import numpy as np

from plumefinder.bench.outdoor_trial import FOLLOW_S, RULE_OUT_G_PER_S, Trial, is_rate_close, run_trial
from plumefinder.bench.tables import Findings, Row, accuracy, median_of, run_all, share_of
from plumefinder.emulator.motions import MOTIONS
from plumefinder.emulator.scenarios import SCENARIOS
from plumefinder.emulator.yard import MEANDER_SHARES
from plumefinder.estimators.protocol import Progress
from plumefinder.model.errors import InputError, suggest

ROWS = (*SCENARIOS, *MOTIONS)  # A motion's row is walked in the plain yard.
SCORED_LATER = ("yard", "anemometer")
SAFE_PERCENT_LEL = 10.0


def outdoor_findings(rows: Sequence[str], seeds: Sequence[int], jobs: int, progress: Progress) -> Findings:
    """Every row, if none is named."""
    for row in rows:
        if row not in ROWS:
            raise InputError(f"--rows: '{row}' is not a row. {suggest(row, ROWS)}")
    trials: dict[str, list[Trial]] = {row: [] for row in rows or ROWS}
    tasks = [(row, seed) for seed in seeds for row in trials]
    for (row, _), trial in zip(tasks, run_all([partial(_run, *task) for task in tasks], jobs, progress), strict=True):
        trials[row].append(trial)
    return Findings(tables_of(trials))


def tables_of(trials: dict[str, list[Trial]]) -> dict[str, list[Row]]:
    every_row = trials | _thirds(trials.get("drawn_weather", []))

    def table(figures: Callable[[list[Trial]], Row], applies: Callable[[Trial], object]) -> list[Row]:
        return [{"row": name, **figures(row)} for name, row in every_row.items() if any(map(applies, row))]

    return {
        "searches": table(_search, lambda trial: trial.leaks),
        "safety": table(_safety, lambda trial: trial.leaks),
        "a minute later": table(lambda row: accuracy([s for t in row for s in t.later]), lambda trial: trial.later),
        "several leaks": table(_several, lambda trial: len(trial.leaks) > 1),
        "no leak": table(_no_leak, lambda trial: not trial.leaks),
        "changing leaks": table(_changing, lambda trial: any(leak.changes for leak in trial.leaks)),
        "baselines": _baselines(trials),
    }


def _run(row: str, seed: int) -> Trial:
    return run_trial("yard", seed, row) if row in MOTIONS else run_trial(row, seed, goes_on=row in SCORED_LATER)


def _thirds(trials: list[Trial]) -> dict[str, list[Trial]]:
    _, calm, gusty, _ = np.linspace(*MEANDER_SHARES, 4)
    return {
        "drawn_weather, calm third": [trial for trial in trials if trial.weather.meander_share < calm],
        "drawn_weather, gusty third": [trial for trial in trials if trial.weather.meander_share > gusty],
    }


def _median_s(trials: list[Trial]) -> float:
    return median(trial.time_s for trial in trials)


def _search(trials: list[Trial]) -> Row:
    return {
        "trials": len(trials),
        "located": share_of(trial.is_located for trial in trials),
        "median_s": _median_s(trials),
        **accuracy([score for trial in trials for score in trial.scores]),
        "rate_within_2x": share_of(is_rate_close(ratio) for trial in trials for ratio in trial.rate_ratios),
        "located_wrongly": share_of(trial.is_wrong for trial in trials),
        "warned": share_of(bool(trial.warnings) for trial in trials),
        "steady_s": median(trial.steady_s for trial in trials),
    }


def _safety(trials: list[Trial]) -> Row:
    # A trial that claimed nothing has no X of its own, so it is held to the row's usual one.
    usual_g_per_s = _median_ruled_out(trials)
    large = [
        trial
        for trial in trials
        if max(leak.rate_at(0.0) for leak in trial.leaks) >= (trial.ruled_out_g_per_s or usual_g_per_s or 0.0)
    ]
    return {
        "no_source": share_of(trial.ruled_out_g_per_s is not None for trial in trials),
        "ruled_out_g_per_s": usual_g_per_s,
        "leaks_above_it": len(large),
        "false_all_clears": share_of(trial.is_false_all_clear for trial in large),
        "under_10_lel_8_s": share_of(trial.peak_8_s_percent_lel < SAFE_PERCENT_LEL for trial in trials),
        "under_10_lel_1_s": share_of(trial.peak_1_s_percent_lel < SAFE_PERCENT_LEL for trial in trials),
    }


def _median_ruled_out(trials: list[Trial]) -> float | None:
    return median_of(trial.ruled_out_g_per_s for trial in trials if trial.ruled_out_g_per_s is not None)


def _several(trials: list[Trial]) -> Row:
    return {"all_within_8_m": share_of(trial.all_found_s is not None for trial in trials)}


def _no_leak(trials: list[Trial]) -> Row:
    return {
        "trials": len(trials),
        "located": share_of(trial.is_located for trial in trials),
        "ruled_out_2_g_per_s": share_of((trial.ruled_out_g_per_s or np.inf) <= RULE_OUT_G_PER_S for trial in trials),
        "median_s": _median_s(trials),
        "ruled_out_g_per_s": _median_ruled_out(trials),
        "warned": share_of(bool(trial.warnings) for trial in trials),
    }


def _changing(trials: list[Trial]) -> Row:
    times_s = [trial.followed_s for trial in trials if trial.is_located]
    return {
        "changes": len(times_s),
        "followed": share_of(time_s is not None for time_s in times_s),
        "median_s": median_of(FOLLOW_S if time_s is None else time_s for time_s in times_s),
    }


def _baselines(trials: dict[str, list[Trial]]) -> list[Row]:
    if "yard" not in trials:
        return []
    medians_s = {name: _median_s(trials[name]) for name in MOTIONS if name in trials}
    lanes = sorted((name for name in medians_s if name.startswith("lawnmower")), key=medians_s.__getitem__)
    return [
        {"row": name, "median_s": median_s, "guided_times_sooner": median_s / _median_s(trials["yard"])}
        for name, median_s in medians_s.items()
        if name not in lanes[1:]
    ]
