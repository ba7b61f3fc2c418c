"""One sensor's recent positions and raw readings, from which escapes and alarm zones are worked out."""

from collections import deque

import numpy as np

from plumefinder.model.arrays import Complexes, Floats
from plumefinder.model.config import Sensor

HISTORY_S = 40.0
DELAY_FACTORS = (2 / 3, 1.0, 4 / 3)  # The true delay may differ from the configured one by a third.
MAX_SAMPLE_COUNT = 8192


class GasTrack:
    """Positions and readings are separate series, because a unit's alarm does not wait for a fix."""

    def __init__(self, sensor: Sensor, floor_percent_lel: float) -> None:
        self.sensor, self.floor_percent_lel = sensor, floor_percent_lel
        self.position_error_m = 0.0
        self._span_s = HISTORY_S + DELAY_FACTORS[-1] * sensor.delay_s + sensor.rise_s
        self.positions: deque[tuple[float, float, float]] = deque(maxlen=MAX_SAMPLE_COUNT)  # time_s, east_m, north_m
        self.readings: deque[tuple[float, float, float]] = deque(maxlen=MAX_SAMPLE_COUNT)  # time_s, raw, level

    def get_peak_percent_lel(self, duration_s: float = HISTORY_S) -> float:
        """Return the highest alarm level within `duration_s` of the last reading."""
        start_s = self.readings[-1][0] - duration_s if self.readings else 0.0
        return max((level for time_s, _, level in self.readings if time_s >= start_s), default=0.0)

    def add_position(self, time_s: float, east_m: float, north_m: float, error_m: float) -> None:
        self.position_error_m = error_m
        self._append(self.positions, (time_s, east_m, north_m))

    def add_reading(self, time_s: float, raw_percent_lel: float, level_percent_lel: float) -> None:
        """`level_percent_lel` is the alarm level, which includes lag compensation."""
        self._append(self.readings, (time_s, raw_percent_lel, level_percent_lel))

    def interpolate_positions_m(self, times_s: Floats) -> Complexes:
        """Return the positions at `times_s` as east + 1j * north, held constant beyond the first and last."""
        known_s, east_m, north_m = np.array(self.positions).T
        return np.interp(times_s, known_s, east_m + 1j * north_m)

    def get_exposed_positions_m(self, time_s: float) -> Floats:
        """Return, as [point, (east, north)], where the gas that was read at `time_s` may have been drawn in."""
        delay_s = self.sensor.delay_s
        times_s = np.linspace(DELAY_FACTORS[-1] * delay_s + self.sensor.rise_s, DELAY_FACTORS[0] * delay_s, 8)
        positions_m = self.interpolate_positions_m(time_s - times_s)
        return np.column_stack([positions_m.real, positions_m.imag])

    def _append(self, series: deque[tuple[float, float, float]], sample: tuple[float, float, float]) -> None:
        series.append(sample)
        while len(series) > 2 and series[1][0] < sample[0] - self._span_s:
            series.popleft()
