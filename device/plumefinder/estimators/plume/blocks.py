"""Averages each sensor's readings over short stretches of track.

Lag compensation amplifies noise, but by differences, which cancel in a mean.
"""

import math
from typing import NamedTuple

from plumefinder.estimators.plume.prior import PLACES_PER_REFERENCE
from plumefinder.estimators.plume.terms import FETCHES
from plumefinder.estimators.plume.wind_trail import WindTrail
from plumefinder.estimators.protocol import Observation, ppm_of
from plumefinder.model.config import Sensor

LONGEST_STRIDE_PLACES = 10.0
WALKING_MPS, LONGEST_PLACES = 1.2, 2.5
SMEAR_SHARE = 1 / 24  # Of a path's squared length: its variance, of which half lies across the wind.
# A slow sensor's floor hides brief gas. These shares of the most that it can hide are taken as hidden.
HIDDEN_BY_A_ZERO, HIDDEN_BEFORE_A_RISE = 0.4, 0.5


class _Fields(NamedTuple):
    """The columns of a table of blocks. The wind's bends follow them."""

    sensor: float  # A number for the channel.
    is_on_track: float  # Whether the sensor is being carried along.
    time_s: float
    east_m: float
    north_m: float
    height_m: float
    position_variance_m2: float
    smear_m2: float
    molar_volume_m3: float
    ppm: float
    noise_ppm: float  # NaN if the config does not say.
    floor_ppm: float  # As told.
    limit_ppm: float  # A reading below this says only that.
    toward_east: float
    toward_north: float
    slowness_s_per_m: float
    veer_rad: float


Block = tuple[float, ...]
(
    SENSOR,
    IS_ON_TRACK,
    TIME,
    EAST,
    NORTH,
    HEIGHT,
    BLUR,
    SMEAR,
    MOLAR_VOLUME,
    PPM,
    NOISE,
    FLOOR,
    LIMIT,
    TOWARD_EAST,
    TOWARD_NORTH,
    SLOWNESS,
    VEER,
    BEND,
) = range(len(_Fields._fields) + 1)
COLUMN_COUNT = BEND + len(FETCHES)


class Blocker:
    """Collects one channel's observations."""

    def __init__(self, number: int, sensor: Sensor, reference_m: float, speed_mps: float) -> None:
        self._number, self._sensor = number, sensor
        self._place_m = reference_m / PLACES_PER_REFERENCE
        # A fast carrier's blocks are longer, or each would hold too few readings to rise above the noise.
        self._length_m = self._place_m * min(max(speed_mps / WALKING_MPS, 1.0), LONGEST_PLACES)
        self._duration_s = self._length_m / speed_mps
        self._wind = WindTrail(reference_m)
        self._open: list[Observation] = []
        self._first: Observation | None = None
        self._before: Observation | None = None  # The last of the previous block.
        self._has_moved = False

    def add(self, observation: Observation) -> list[Block]:
        """The blocks that this observation completes."""
        ppm_of(observation)
        self._first = self._first or observation
        last = self._open[-1] if self._open else self._before or observation
        blocks = self.flush() if self._open and self._is_apart(observation) else []
        if observation.wind:
            self._wind.add(observation.time_s, *observation.wind)
        self._open.append(observation)
        # Close now if the next one would not fit, so that the estimate does not run a reading behind.
        if observation.time_s - self._open[0].time_s + 1.5 * (observation.time_s - last.time_s) > self._duration_s:
            blocks += self.flush()
        return blocks

    def flush(self) -> list[Block]:
        if not self._open or not self._first:
            return []
        added_error_m = self._open[-1].position_error_m - self._first.position_error_m  # As after a jump of the fix.
        self._has_moved |= _apart_m(self._first, self._open[-1]) > self._place_m + 2.0 * max(added_error_m, 0.0)
        block = self.block_of(self._open)
        self._before, self._open = self._open[-1], []
        return [block]

    def block_of(self, observations: list[Observation]) -> Block:
        count, last = len(observations), observations[-1]
        columns = zip(
            *((o.east_m, o.north_m, o.height_m, o.position_error_m**2, *_ppm_and_limit(o)) for o in observations),
            strict=True,
        )
        east_m, north_m, height_m, position_variance_m2, ppm, limit_ppm = (sum(column) / count for column in columns)
        gain, noise_ppm = last.step_gain, math.nan
        if self._sensor.noise_ppm:
            noise_ppm = self._sensor.noise_ppm * math.sqrt(count + 2 * gain * (gain + 1)) / count

        before = self._before or last
        stride_m = _apart_m(before, last)
        is_on_track = self._has_moved and last.time_s > before.time_s
        is_on_track &= stride_m < LONGEST_STRIDE_PLACES * self._place_m
        # A slow sensor's compensated reading is the mean over the step that led to it.
        lead = gain / (gain + 1.0) / count if is_on_track else 0.0
        smear_m2 = (stride_m * (1.0 - 1.0 / count + lead)) ** 2 * SMEAR_SHARE if is_on_track else 0.0
        wind = self._wind.at(last.time_s)
        fields = _Fields(
            self._number,
            is_on_track,
            last.time_s,
            east_m - 0.5 * lead * (last.east_m - before.east_m),
            north_m - 0.5 * lead * (last.north_m - before.north_m),
            height_m,
            position_variance_m2,
            smear_m2 + last.carrier.mixing_m**2 / 12,
            last.molar_volume_m3,
            ppm,
            noise_ppm,
            self._sensor.floor_ppm,
            limit_ppm,
            wind.toward_east,
            wind.toward_north,
            wind.slowness_s_per_m,
            wind.veer_rad * last.carrier.wind_is_estimated,
        )
        return (*fields, *wind.bends_rad)

    def _is_apart(self, observation: Observation) -> bool:
        elapsed_s = observation.time_s - self._open[0].time_s
        # At one instant, a reading from elsewhere is another sampler's.
        longest_m = 1.5 * self._length_m if elapsed_s else 0.0
        return _apart_m(self._open[0], observation) > longest_m or elapsed_s > self._duration_s


def _apart_m(one: Observation, other: Observation) -> float:
    return math.dist((one.east_m, one.north_m, one.height_m), (other.east_m, other.north_m, other.height_m))


def _ppm_and_limit(observation: Observation) -> tuple[float, float]:
    ppm, floor_ppm, hidden_ppm = ppm_of(observation), observation.floor_ppm, observation.hidden_ppm
    if ppm:
        return ppm + HIDDEN_BEFORE_A_RISE * hidden_ppm, floor_ppm
    return ppm, floor_ppm + HIDDEN_BY_A_ZERO * hidden_ppm
