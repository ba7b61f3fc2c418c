"""The gas that the unit has just met, for the escape planner and, where it gave no reading, for the search."""

import math
from collections.abc import Sequence

import numpy as np

from plumefinder.drivers.samples import Condition
from plumefinder.guidance.escape import EscapePlanner
from plumefinder.guidance.escape_plumes import OVER_RANGE_PERCENT_LEL, WindHint
from plumefinder.guidance.gas_track import GasTrack
from plumefinder.guidance.ground import Ground
from plumefinder.model.config import Config, KeepOut
from plumefinder.model.default_area import area_around
from plumefinder.model.events import GasExcluded
from plumefinder.model.state import State
from plumefinder.model.wording import named_sources
from plumefinder.unit.gas import GasChannel
from plumefinder.unit.track import Point

REPORT_SPACING_S = 2.0  # As a distance: how far the carrier goes in this time.
REPORT_LEVEL_RATIO = 1.25


class Exposure:
    def __init__(self, config: Config, gas: GasChannel) -> None:
        self._config, self._gas = config, gas
        self.track = GasTrack(config.sensor, gas.floor_percent_lel)
        self.escape = EscapePlanner(config.carrier.speed_mps)
        self._ground = Ground(config.area or area_around(0.0, 0.0), ())
        self._zones: Sequence[KeepOut] = ()
        self._last_report: GasExcluded | None = None

    def start_search(self, has_new_origin: bool) -> None:
        self._last_report = None
        if has_new_origin:
            self.track.positions.clear()
            self._ground = Ground(self._ground.area, self._zones)

    def add_blockage(self, point: Point, heading_deg: float) -> None:
        self._ground.block(np.array([point.east_m, point.north_m]), heading_deg, point.error_m)

    def plan_escape_deg(self, zones: Sequence[KeepOut], wind: WindHint | None, state: State | None) -> float | None:
        """Return the heading out of the gas, or None if nothing suggests one. `state` may be stale or missing."""
        if zones is not self._zones:
            self._zones = zones
            self._ground.redraw(self._ground.area, zones)
        sources = list(named_sources(state).values()) if state else []
        threshold_percent_lel = self._config.alarms.low_percent_lel
        return self.escape.plan_heading_deg(self.track, threshold_percent_lel, self._ground, wind, sources)

    def add_gas_sample(self) -> None:
        """Add the gas channel's latest sample to the track."""
        gas, threshold_percent_lel = self._gas, self._config.alarms.low_percent_lel
        if gas.is_over_range:
            self.track.add_reading(gas.time_s, OVER_RANGE_PERCENT_LEL, OVER_RANGE_PERCENT_LEL)
        elif gas.suspects_gas:
            level_percent_lel = max(gas.percent_lel or 0.0, threshold_percent_lel)
            self.track.add_reading(gas.time_s, level_percent_lel, level_percent_lel)
        elif gas.percent_lel is not None:
            self.track.add_reading(gas.time_s, gas.raw_percent_lel, gas.percent_lel)

    def build_gas_excluded_event(self) -> GasExcluded | None:
        """Return the event for a latest sample that gives no Reading, unless it is harmless or already reported."""
        gas, last, level_percent_lel = self._gas, self._last_report, self._gas.percent_lel or 0.0
        if not gas.is_over_range and level_percent_lel < self._config.alarms.low_percent_lel:
            if gas.sample.condition is not Condition.GAS_WARNING or last:
                return None
            self._last_report = GasExcluded()
            return self._last_report
        raw_ppm = max(gas.raw_ppm or 0.0, gas.is_over_range * OVER_RANGE_PERCENT_LEL * gas.ppm_per_percent_lel)
        level_ppm = max(raw_ppm, level_percent_lel * gas.ppm_per_percent_lel)
        position_m = None
        if self.track.positions:
            position_m = tuple(self.track.get_exposed_positions_m(gas.time_s).mean(axis=0).tolist())
        if last and level_ppm < REPORT_LEVEL_RATIO * last.compensated_ppm:
            moved_m = math.dist(last.position_m or (math.inf, 0.0), position_m) if position_m else 0.0
            if moved_m < REPORT_SPACING_S * self._config.carrier.speed_mps:
                return None
        self._last_report = GasExcluded(ppm=raw_ppm, compensated_ppm=level_ppm, position_m=position_m)
        return self._last_report
