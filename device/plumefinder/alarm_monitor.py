"""The Finder's record of gas alarms: each sensor's level, the peaks, and where the gas was."""

import math

import numpy as np

from plumefinder.alarms import CLEAR_SHARE, LOW_HOLDS_S, alarm_at
from plumefinder.estimators.conditioning import ConditionedReading
from plumefinder.estimators.protocol import Channel
from plumefinder.guidance.alarm_zones import AlarmZones
from plumefinder.guidance.escape import compute_length_scale
from plumefinder.guidance.gas_track import GasTrack
from plumefinder.guidance.stand_off import WIDEST_MARGIN_M
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Carrier, Config, Sensor
from plumefinder.model.events import GasExcluded
from plumefinder.model.state import Alarm

ZONE_MARGIN_M = 3.0  # For a walker, besides the error of the fix.
ZONE_UPDATE_PERIOD_S = 0.5


class AlarmMonitor:
    """Levels are kept in ppm, so that they follow a change of gas."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.zones = AlarmZones()
        self.peak_raw_ppm = self.peak_level_ppm = 0.0
        self._has_unmeasured_gas = False
        self._levels_ppm: dict[str | None, dict[str | None, float]] = {}  # By unit and sensor.
        self._unreported_ppm: dict[str | None, float] = {}  # Each unit's highest level since its last state.
        self._overview_ppm = 0.0  # The highest level of all since the last overview.
        self._was_overview_reported = False
        self._tracks: dict[Channel, GasTrack] = {}
        self._zone_updated_s: dict[Channel, float] = {}

    @property
    def peak_alarm(self) -> Alarm:
        return self._get_alarm(self.peak_level_ppm)

    @property
    def has_sensed_hazard(self) -> bool:
        """Whether any gas so far reached an alarm, or may have."""
        return self._has_unmeasured_gas or self.peak_alarm is not Alarm.NONE

    def is_alarm_level(self, ppm: float) -> bool:
        return self._get_alarm(ppm) is not Alarm.NONE

    def add_reading(self, conditioned: ConditionedReading, sensor: Sensor) -> None:
        reading, observation, _, level_ppm = conditioned
        if level_ppm is None or reading.ppm is None:  # An impossibly low reading clears nothing.
            return
        unit, channel, to_percent_lel = reading.unit, (reading.unit, reading.sensor), self.config.to_percent_lel
        self._overview_ppm = level_ppm if self._was_overview_reported else max(self._overview_ppm, level_ppm)
        self._was_overview_reported = False
        self._levels_ppm.setdefault(unit, {})[reading.sensor] = level_ppm
        self._unreported_ppm[unit] = max(self._unreported_ppm.get(unit, 0.0), level_ppm)
        self._update_peaks(reading.ppm, level_ppm)

        if (track := self._tracks.get(channel)) is None or track.sensor is not sensor:
            track = self._tracks[channel] = GasTrack(sensor, to_percent_lel(sensor.floor_ppm))
        level_percent_lel = to_percent_lel(level_ppm)
        error_m = observation.position_error_m if observation else track.position_error_m
        track.add_position(reading.time_s, reading.east_m, reading.north_m, error_m)
        track.add_reading(reading.time_s, to_percent_lel(reading.ppm), level_percent_lel)
        if alarm_at(level_percent_lel, self.config.alarms) is Alarm.NONE:
            return
        if abs(reading.time_s - self._zone_updated_s.get(channel, -math.inf)) >= ZONE_UPDATE_PERIOD_S:
            self._zone_updated_s[channel] = reading.time_s
            carrier = observation.carrier if observation else self.config.carrier
            margin_m = _compute_margin_m(carrier, observation.position_error_m if observation else None)
            self.zones.add(track.get_exposed_positions_m(reading.time_s), margin_m)

    def add_excluded_gas(self, event: GasExcluded) -> None:
        if event.ppm is None:
            self._has_unmeasured_gas = True
            return
        level_ppm = max(event.ppm, event.compensated_ppm)
        self._update_peaks(event.ppm, level_ppm)
        if event.position_m and self.is_alarm_level(level_ppm):
            self.zones.add(np.array([event.position_m]), _compute_margin_m(self.config.carrier, None))

    def report_unit_alarm(self, unit: str | None) -> Alarm:
        """Return the unit's alarm, or one that has ended since the last call."""
        return self._get_alarm(max(self._unreported_ppm.pop(unit, 0.0), self._get_level_ppm(unit)))

    def report_team_alarm(self) -> Alarm:
        """Return the highest alarm of all units, or one that has ended since the last call and a reading after it."""
        self._was_overview_reported = True
        return self._get_alarm(max([self._overview_ppm, *map(self._get_level_ppm, self._levels_ppm)]))

    def report_peak_alarm(self) -> Alarm:
        """Return the highest alarm so far. Those that have ended are in no later report."""
        self._unreported_ppm.clear()
        self._was_overview_reported = True
        return self.peak_alarm

    def is_in_alarm(self, unit: str | None) -> bool:
        return self.is_alarm_level(self._get_level_ppm(unit))

    def is_clear(self, unit: str | None, position_m: Floats) -> bool:
        """Whether the unit is outside every zone, and its sensors have had time to confirm that the alarm is over."""
        threshold_percent_lel = CLEAR_SHARE * self.config.alarms.low_percent_lel
        tracks = (self._tracks[unit, sensor] for sensor in self._levels_ppm.get(unit, ()))
        return not self.zones.contains(position_m) and all(
            track.get_peak_percent_lel(LOW_HOLDS_S + track.sensor.delay_s) < threshold_percent_lel for track in tracks
        )

    def get_gas_track(self, unit: str | None) -> GasTrack | None:
        """Return the track of the unit's sensor that has recently read the most gas, if it has a gas sensor."""
        tracks = [self._tracks[unit, sensor] for sensor in self._levels_ppm.get(unit, ())]
        return max(tracks, key=GasTrack.get_peak_percent_lel, default=None)

    def _update_peaks(self, raw_ppm: float, level_ppm: float) -> None:
        self.peak_raw_ppm, self.peak_level_ppm = max(self.peak_raw_ppm, raw_ppm), max(self.peak_level_ppm, level_ppm)

    def _get_level_ppm(self, unit: str | None) -> float:
        return max(self._levels_ppm.get(unit, {}).values(), default=0.0)

    def _get_alarm(self, ppm: float) -> Alarm:
        return alarm_at(self.config.to_percent_lel(ppm), self.config.alarms)


def _compute_margin_m(carrier: Carrier, position_error_m: float | None) -> float:
    error_m = (carrier.position_error_m or 0.0) if position_error_m is None else position_error_m
    return ZONE_MARGIN_M * compute_length_scale(carrier.speed_mps) + min(error_m, WIDEST_MARGIN_M)
