"""Every block so far, at bounded cost: recent ones whole, older ones merged."""

import numpy as np

from plumefinder.estimators.plume.background import (
    Background,
    correct_for_steady_plume,
    find_background,
    follow_drift,
    own_or_shared,
    steady_drift_ppm_per_s,
)
from plumefinder.estimators.plume.blocks import (
    BLUR,
    COLUMN_COUNT,
    EAST,
    FLOOR,
    HEIGHT,
    IS_ON_TRACK,
    LIMIT,
    NOISE,
    PPM,
    SENSOR,
    SLOWNESS,
    TIME,
    TOWARD_EAST,
    Block,
)
from plumefinder.estimators.plume.cells import cells_of, merged, no_cells
from plumefinder.estimators.plume.crowding import own_shares
from plumefinder.estimators.plume.terms import WEIGHT
from plumefinder.model.arrays import Floats
from plumefinder.model.excursion import compute_excursion_m

RECENT_BLOCKS = 6000
ARCHIVED_CELLS = 2000
LATELY_BLOCKS = 48
LEVEL_M = 0.5
HIGHEST_BACKGROUND_PPM = 1000.0
HIGH_BACKGROUND = "A sensor never read much below {:,.0f} ppm. It is in gas all the time, saturated, or needs a zero."
FLAT_FROM_BLOCKS = 10
NEVER_CHANGED = "The readings never change, so nothing is ruled out. Check the sensor, or give its floor_ppm."
TURNED_RESULTANT = 0.9  # The length of the mean unit vector, for a spread of about 25 degrees.


class History:
    ambient_ppm: float  # Set by the owner, as the gas and the area can change.
    place_m: float

    def __init__(self) -> None:
        self.count = 0
        self.doubts: tuple[str, ...] = ()
        self.archive = no_cells()
        self._blocks = np.empty((RECENT_BLOCKS, COLUMN_COUNT))
        self._filled = 0
        self._backgrounds: dict[float, Background] = {}
        self._drifts: dict[float, tuple[float, float]] = {}

    @property
    def recent(self) -> Floats:
        return self._blocks[: self._filled]

    @property
    def latest_s(self) -> float | None:
        return float(self.recent[:, TIME].max()) if self._filled else None

    @property
    def is_a_level_walk(self) -> bool:
        """Only sideways swings are followed, which is little help across heights."""
        return bool(self.recent[:, IS_ON_TRACK].sum() > self._filled / 2 and self.recent[:, HEIGHT].std() < LEVEL_M)

    @property
    def has_lately_moved(self) -> bool:
        return bool(self.recent[-LATELY_BLOCKS:, IS_ON_TRACK].any())

    def add(self, block: Block) -> None:
        if self._filled == RECENT_BLOCKS:
            self._archive_older_half()
        self._blocks[self._filled] = block
        self._filled += 1
        self.count += 1

    def knows(self, sensor: float) -> bool:
        return sensor in self._backgrounds

    def cells_of(self, blocks: Floats) -> Floats:
        """By each sensor's background at the last `review`."""
        sensors, which = np.unique(blocks[:, SENSOR], return_inverse=True)
        backgrounds = [
            self._backgrounds.get(sensor) or self._background_of(blocks[blocks[:, SENSOR] == sensor])
            for sensor in sensors.tolist()
        ]
        return self._shared(blocks, cells_of(self._without_drift(blocks), np.array(backgrounds)[which]))

    def review(self) -> Floats:
        """Find the backgrounds afresh, and return the recent blocks as cells."""
        self._drifts = _drifts(self.recent)
        recent = self._without_drift(self.recent)
        told = np.isfinite(recent[:, NOISE])
        backgrounds = np.empty((len(recent), len(Background._fields)))
        # Only sensors of one kind can share a background.
        for floor_ppm, is_told in set(zip(recent[:, FLOOR].tolist(), told.tolist(), strict=True)):
            kind = (recent[:, FLOOR] == floor_ppm) & (told == is_told)
            shared = self._background_of(recent[kind])
            sensors = np.unique(recent[kind, SENSOR]).tolist()
            for sensor in sensors:
                own = recent[:, SENSOR] == sensor
                blocks = recent[own]
                steady = shared
                has_sampled_widely = _has_sampled_widely(blocks)
                if len(sensors) > 1:
                    steady = own_or_shared(self._background_of(blocks), shared, is_told, has_sampled_widely)
                elif not has_sampled_widely:
                    steady = correct_for_steady_plume(blocks[:, PPM], shared, is_told, self.ambient_ppm)
                backgrounds[own] = steady
                backgrounds[own, 0] = follow_drift(blocks[:, TIME], blocks[:, PPM], steady)
                self._backgrounds[sensor] = Background(*backgrounds[own][-1].tolist())
        self.doubts = _doubts(recent, backgrounds[:, 0])
        return self._shared(recent, cells_of(recent, backgrounds))

    def _shared(self, blocks: Floats, cells: Floats) -> Floats:
        if len(self._backgrounds) > 1:
            cells[WEIGHT] = own_shares(blocks, self.recent, self.place_m)
        return cells

    def _archive_older_half(self) -> None:
        half = RECENT_BLOCKS // 2
        self.archive = merged(np.hstack([self.archive, self.review()[:, :half]]), ARCHIVED_CELLS, self.place_m)
        self._blocks[:half] = self._blocks[half:]
        self._filled = half

    def _without_drift(self, blocks: Floats) -> Floats:
        steadied = blocks.copy() if self._drifts else blocks
        for sensor, (since_s, ppm_per_s) in self._drifts.items():
            own = blocks[:, SENSOR] == sensor
            steadied[own, PPM] -= ppm_per_s * (blocks[own, TIME] - since_s)
        return steadied

    def _background_of(self, blocks: Floats) -> Background:
        noise_ppm = float(np.sort(blocks[:, NOISE])[len(blocks) // 2])
        return find_background(blocks[:, PPM], noise_ppm, float(blocks[:, LIMIT].min()), self.ambient_ppm)


def _drifts(blocks: Floats) -> dict[float, tuple[float, float]]:
    """For each carried sensor whose baseline drifts: since when, and how fast in ppm/s."""
    carried, drifts = blocks[(blocks[:, IS_ON_TRACK] > 0.0) & (blocks[:, LIMIT] == 0.0)], {}
    for sensor in np.unique(carried[:, SENSOR]).tolist():
        times_s, ppm = carried[carried[:, SENSOR] == sensor][:, [TIME, PPM]].T
        if ppm_per_s := steady_drift_ppm_per_s(times_s, ppm):
            drifts[sensor] = float(times_s[0]), ppm_per_s
    return drifts


def _doubts(blocks: Floats, backgrounds_ppm: Floats) -> tuple[str, ...]:
    if backgrounds_ppm.max() > HIGHEST_BACKGROUND_PPM:
        return (HIGH_BACKGROUND.format(backgrounds_ppm.max()),)
    can_vary = ((blocks[:, LIMIT] == 0.0) | (blocks[:, PPM] >= blocks[:, LIMIT])).all()
    is_flat = len(np.unique(blocks[:, SENSOR] + 1j * blocks[:, PPM].round(9))) == len(np.unique(blocks[:, SENSOR]))
    return (NEVER_CHANGED,) if can_vary and is_flat and len(blocks) >= FLAT_FROM_BLOCKS else ()


def _has_sampled_widely(blocks: Floats) -> bool:
    """Whether the sensor has moved or its wind has turned, so that it cannot always have been in one plume."""
    winds = blocks[blocks[:, SLOWNESS] > 0.0, TOWARD_EAST : TOWARD_EAST + 2]
    has_turned = len(winds) > 0 and np.hypot(*winds.mean(axis=0)) < TURNED_RESULTANT
    return bool(has_turned or compute_excursion_m(blocks[:, EAST : EAST + 2], float(np.median(blocks[:, BLUR])) ** 0.5))
