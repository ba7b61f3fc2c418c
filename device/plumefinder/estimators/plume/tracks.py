"""Bounds the cost of following moving sensors: which cells are followed, and how long each is."""

import numpy as np

from plumefinder.estimators.plume import terms as row
from plumefinder.estimators.plume.blocks import SMEAR_SHARE
from plumefinder.estimators.plume.cells import QUIET_LEVEL, gas_levels, gas_strengths, means_of
from plumefinder.estimators.plume.evidence import RUN_IN_CELLS
from plumefinder.estimators.plume.prior import Prior
from plumefinder.model.arrays import Flags, Floats

JOINED_CELLS, LONGEST_JOINED_PLACES = 3, 1.6
UNJOINED_PLACES = 20.0  # Near the leak, its plume is too narrow for long readings.
STALE_CROSSINGS = 40.0  # So long ago counts as one reference distance further from the gas.


def worth_following(cells: Floats, most: int, prior: Prior) -> Flags:
    """The latest cells, and those near the strongest gas, up to about so many when joined."""
    on_track = np.flatnonzero(cells[row.TRACK])
    is_followed, track = np.zeros(cells.shape[1], bool), cells[:, on_track]
    if track.size:
        crossings = (track[row.TIME].max() - track[row.TIME]) * prior.told_mps / prior.reference_m
        remoteness = crossings / STALE_CROSSINGS
        if gas_strengths(track).any():
            remoteness += _from_strongest_m(track) / prior.reference_m * np.where(gas_strengths(track), 0.5, 1.0)
        remoteness[-RUN_IN_CELLS:] = -1.0
        order = np.argsort(remoteness, kind="stable")
        costs = np.where(_is_joinable(track, prior.place_m), 1.2 / JOINED_CELLS, 1.0)[order]
        is_followed[on_track[order[np.cumsum(costs) <= most]]] = True
    return is_followed


def joined(cells: Floats, place_m: float) -> Floats:
    """A track's runs without gas as fewer, longer readings, which are cheaper and less noisy. In time order."""
    cells = cells[:, np.argsort(cells[row.TRACK], kind="stable")]
    is_quiet, change = _is_joinable(cells, place_m), np.abs(np.diff(cells))
    continues = is_quiet[1:] & is_quiet[:-1] & (np.hypot(*change[: row.AT_HEIGHT]) < LONGEST_JOINED_PLACES * place_m)
    continues &= (change[row.TRACK] + change[row.BELOW_FLOOR] == 0.0) & (np.diff(cells[row.SLOWNESS] > 0.0) == 0)
    continues &= (cells[row.BELOW_FLOOR, 1:] == 0.0) | (change[row.LEVEL] < 0.7)
    index = np.arange(cells.shape[1])
    run_starts = np.maximum.accumulate(np.where(np.append(False, continues), 0, index))
    group = np.cumsum((index - run_starts) % JOINED_CELLS == 0) - 1

    counts, means = np.bincount(group), means_of(cells, group)
    quieter = np.where(means[row.BELOW_FLOOR] > 0.0, 1.0, np.sqrt(counts))
    means[row.LEVEL] = np.arcsinh(np.bincount(group, np.sinh(cells[row.LEVEL])) / counts * quieter)
    means[row.GAIN] *= quieter
    means[row.LEVEL_VARIANCE], means[row.WEIGHT] = 0.0, means[row.WEIGHT] / counts
    means[row.TRACK] = np.round(means[row.TRACK])
    spread_m2 = ((cells[: row.AT_HEIGHT] - means[: row.AT_HEIGHT, group]) ** 2).sum(axis=0)
    means[row.SMEAR] += np.bincount(group, spread_m2) / counts / 2
    return means[:, np.argsort(means[row.TIME], kind="stable")]


def _is_joinable(cells: Floats, place_m: float) -> Flags:
    is_joinable: Flags = (gas_levels(cells) < QUIET_LEVEL) & (cells[row.SURPRISE] == 0.0)
    is_joinable &= cells[row.SMEAR] / SMEAR_SHARE < (LONGEST_JOINED_PLACES * place_m) ** 2
    if gas_strengths(cells).any():
        is_joinable &= _from_strongest_m(cells) > UNJOINED_PLACES * place_m
    return is_joinable


def _from_strongest_m(cells: Floats) -> Floats:
    places_m = cells[: row.AT_HEIGHT]
    distances_m: Floats = np.hypot(*(places_m - places_m[:, [np.argmax(gas_strengths(cells))]]))
    return distances_m
