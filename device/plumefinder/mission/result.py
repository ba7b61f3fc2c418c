"""The outcome of a search, in words and as JSON."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from plumefinder.alarms import get_highest_alarm
from plumefinder.finder import Finder
from plumefinder.mission.hit_findings import HitFindings
from plumefinder.mission.log_format import state_content
from plumefinder.model.arrays import Floats
from plumefinder.model.fixed_sensors import with_fixed_sensors_named
from plumefinder.model.frame import Origin
from plumefinder.model.gases import GASES, RAISED_PPM
from plumefinder.model.reading import Reading
from plumefinder.model.state import Alarm, Source, State, Status
from plumefinder.model.wording import (
    located_text,
    named_sources,
    rate_text,
    ruled_out_text,
    standing_text,
    two_figures,
    whereabouts_text,
)

if TYPE_CHECKING:
    from plumefinder.mission.tables.columns import ColumnRead

KG_PER_H_PER_G_PER_S = 3.6
MIN_MEDIAN_READING_COUNT = 10
MIN_STEADY_EXCESS_PPM = 1.0
DETAIL = "  "  # Begins the label of a fact that belongs to the one above.


@dataclass(frozen=True)
class Result:
    title: str
    finder: Finder
    state: State
    readings: Sequence[Reading]
    origin: Origin | None = None
    notes: tuple[str, ...] = ()
    true_leak_m: tuple[float, float] | None = None  # Only a simulation knows it.
    columns: Sequence["ColumnRead"] = ()
    input_warnings: tuple[str, ...] = ()  # Of input that was discarded, so that it does not affect the state.

    @cached_property
    def has_ppm(self) -> bool:
        return any(reading.ppm is not None for reading in self.readings)

    @cached_property
    def series(self) -> dict[str, Floats]:
        """Each sensor's [reading, (time, east, north, ppm)]."""
        rows = defaultdict(list)
        for r in with_fixed_sensors_named(self.readings, self.finder.config):
            name = " ".join(filter(None, (r.unit, r.sensor)))
            rows[name].append((r.time_s, r.east_m, r.north_m, r.ppm or r.hit or 0))
        return {name: np.array(values, dtype=float) for name, values in rows.items()}

    @cached_property
    def hit_findings(self) -> HitFindings | None:
        return HitFindings.of(self.finder)

    @property
    def headline(self) -> str:
        state = self.state
        match state.status:
            case Status.LOCATED:
                stopped = [
                    f" Leak {mark} has stopped." for mark, source in named_sources(state).items() if source.stopped
                ]
                return f"{located_text(state)}.{''.join(stopped)}"
            case Status.TRACKING:
                what = "Gas" if self.has_ppm else "Odour"
                return f"{what} seen, but the leak is not located. This is the best estimate."
            case Status.NO_SOURCE:
                return f"{ruled_out_text(state)}."
        if not self.has_ppm:
            return "The hits point to no source, but one is not ruled out."
        # For each sensor, because one of a team may be in gas while the rest are not.
        series_ppm = [one[:, 3] for one in self.series.values() if len(one) >= MIN_MEDIAN_READING_COUNT]
        low_ppm, usual_ppm = np.min(
            [np.quantile(one, (0.05, 0.5)) for one in series_ppm] or [np.zeros(2)], axis=0
        ).tolist()
        ambient_ppm = GASES[self.finder.config.gas].ambient_ppm
        if usual_ppm > ambient_ppm + RAISED_PPM or low_ppm > ambient_ppm + MIN_STEADY_EXCESS_PPM:
            return (
                f"The readings are raised (half are over {two_figures(usual_ppm)} ppm), but no leak could be placed. "
                "Unless the sensor needs a zero, this is gas: take readings in clean air on both sides of it too."
            )
        noise_ppm = self.finder.config.sensor.noise_ppm or 0.0
        if self.alarm is not Alarm.NONE or self.peak_ppm > 2.0 * usual_ppm + RAISED_PPM + 6.0 * noise_ppm:
            return "Gas was read, but no leak could be placed."
        return "No plume stands out from the background, but a leak is not ruled out."

    @property
    def alarm(self) -> Alarm:
        """The highest of the whole search."""
        return get_highest_alarm((self.state.alarm, self.finder.alarms.peak_alarm))

    @property
    def facts(self) -> list[tuple[str, str]]:
        """Labelled lines, in the order in which a responder needs them."""
        state, facts = self.state, []
        for mark, source in named_sources(state).items():
            facts.append((f"Leak {mark}", standing_text(source)))
            facts += [(f"{DETAIL}{label}", text) for label, text in self._facts_of(source)]
        if state.status is Status.SEARCHING and state.ruled_out_g_per_s is not None:
            facts.append(("So far", ruled_out_text(state)))
        for outline in state.flammable_zones_m:
            east_m, north_m = zip(*outline, strict=True)
            facts.append(("May be flammable", f"over 10 %LEL, within {_box_text(east_m, north_m)}"))
        if area := self.finder.area:
            facts.append(("Searched", _box_text(area.east_m, area.north_m)))
        if self.has_ppm:
            name = self.finder.config.gas
            facts.append(("Readings", f"{len(self.readings):,}, of {name.replace('_', ' ')}"))
            facts += self._list_peak_facts()
        else:
            facts.append(("Readings", f"{len(self.readings):,}, with {self._hits:,} hits. No gas was measured"))
        facts += self.hit_findings.facts if self.hit_findings else []
        for file, columns in groupby(self.columns, lambda column: column.file):
            facts += [("Read from", file), *((f"{DETAIL}{column.quantity}", column.text) for column in columns)]
        return facts

    @property
    def _hits(self) -> int:
        return sum(bool(reading.hit) for reading in self.readings)

    @cached_property
    def peak_ppm(self) -> float:
        return max([self.finder.alarms.peak_raw_ppm, *(reading.ppm or 0.0 for reading in self.readings)])

    @property
    def peak_compensated_ppm(self) -> float:
        """What the alarms acted on."""
        return max(self.peak_ppm, self.finder.alarms.peak_level_ppm)

    def _list_peak_facts(self) -> list[tuple[str, str]]:
        config = self.finder.config

        def format_level(ppm: float) -> str:
            percent_lel = f" ({config.to_percent_lel(ppm):.1f} %LEL)" if config.ppm_per_percent_lel else ""
            return f"{ppm:,.1f} ppm{percent_lel}"

        if self.peak_ppm <= 0.0 < config.sensor.floor_ppm:
            return [("Peak", f"below the sensor's floor of {format_level(config.sensor.floor_ppm)}")]
        facts = [("Peak", f"{format_level(self.peak_ppm)}, raw")]
        if format_level(self.peak_compensated_ppm) != format_level(self.peak_ppm):
            facts.append(
                (f"{DETAIL}Lag-compensated", f"{format_level(self.peak_compensated_ppm)}, as the alarms saw it")
            )
        return facts

    @property
    def warnings(self) -> tuple[str, ...]:
        alarm = self.alarm
        flammable = () if alarm is Alarm.NONE else (f"Flammable gas: the readings reached the {alarm} alarm.",)
        return *flammable, *self.state.warnings, *self.input_warnings

    @property
    def larger_area_toml(self) -> str | None:
        """The offered area, to paste into a config."""
        if (area := self.state.larger_area) is None:
            return None
        sides = (
            f"{key} = [{round(low_m, 2)}, {round(high_m, 2)}]" for key, (low_m, high_m) in area.model_dump().items()
        )
        return "\n".join(["[area]", *sides])

    def as_json(self) -> dict[str, Any]:
        logged = state_content(self.state)
        return {
            "status": self.state.status.value,
            "ruled_out_g_per_s": self.state.ruled_out_g_per_s,
            "ruled_out_below_m": self.state.ruled_out_below_m,
            "sources": [self.json_of(source) for source in self.state.sources],
            "area": self.finder.area and self.finder.area.model_dump(),
            "larger_area": logged["larger_area"],
            "flammable_zones_m": logged["flammable_zones_m"],
            "origin": self.origin and asdict(self.origin),
            "readings": len(self.readings),
            "alarm": self.alarm.value,
            "peak_ppm": self.peak_ppm if self.has_ppm else None,
            "peak_compensated_ppm": self.peak_compensated_ppm if self.has_ppm else None,
            **({} if self.has_ppm else {"hits": self._hits}),
            **(self.hit_findings.as_json() if self.hit_findings else {}),
            **({"columns": [asdict(column) for column in self.columns]} if self.columns else {}),
            "warnings": list(self.warnings),
            "cautions": list(self.state.cautions),
            "notes": list(self.notes),
        }

    def json_of(self, source: Source) -> dict[str, Any]:
        fields = asdict(source) | {"sigma_m": source.sigma_m, "ellipse": asdict(source.ellipse)}
        for unit, factor in self._rate_factors.items():
            rate, interval = source.rate_g_per_s, source.rate_interval_g_per_s
            fields[f"rate_{unit}"] = rate and rate * factor
            fields[f"rate_interval_{unit}"] = interval and [end * factor for end in interval]
        if self.origin:
            fields["latitude"], fields["longitude"] = self.origin.to_degrees(source.east_m, source.north_m)
        return fields

    @property
    def _rate_factors(self) -> dict[str, float]:
        return {"kg_per_h": KG_PER_H_PER_G_PER_S, "scfh": GASES[self.finder.config.gas].scfh(1.0)}

    def _facts_of(self, source: Source) -> list[tuple[str, str]]:
        ellipse = source.ellipse
        digits = max(1 - math.floor(math.log10(max(ellipse.semi_minor_m, 1e-3))), 0)  # No more than it knows.
        east, north, height, major, minor = (
            f"{metres:.{digits}f}"
            for metres in (
                source.east_m,
                source.north_m,
                source.height_m,
                ellipse.semi_major_m,
                ellipse.semi_minor_m,
            )
        )
        facts = [("Position", f"{east} m east, {north} m north, {height} m up")]
        if self.origin:
            facts.append(
                (
                    "Latitude, longitude",
                    "{:.6f}, {:.6f}".format(*self.origin.to_degrees(source.east_m, source.north_m)),
                )
            )
        last = self.readings[-1]
        facts.append(("Distance", f"{whereabouts_text(source, last.east_m, last.north_m)} of the last reading"))
        facts.append(("95% ellipse", f"±{major} m along {ellipse.major_axis_deg:.0f}°, ±{minor} m across"))
        within_m = self.finder.config.search.located_within_m
        facts.append(("Uncertainty", f"σ = {source.sigma_m:.3g} m (located needs under {within_m:g} m)"))
        if source.rate_g_per_s is not None and source.rate_interval_g_per_s is not None:
            low, high = map(two_figures, source.rate_interval_g_per_s)
            facts.append(("Rate", f"{rate_text(source)} (90% sure: {low} to {high} g/s)"))
            rates = (source.rate_g_per_s, *source.rate_interval_g_per_s)
            spelt = (
                "{} {unit} ({} to {})".format(
                    *(two_figures(rate * by) for rate in rates), unit=unit.replace("_per_", "/")
                )
                for unit, by in self._rate_factors.items()
            )
            facts.append(("That is", ", or ".join(spelt)))
        true_m = self.true_leak_m
        if true_m and source.distance_m(*true_m) == min(other.distance_m(*true_m) for other in self.state.sources):
            side = "inside" if source.holds(*true_m) else "outside"
            facts.append(("True leak", f"{source.distance_m(*true_m):.{digits}f} m away, {side} the ellipse"))
        return facts


def _box_text(east_m: Sequence[float], north_m: Sequence[float]) -> str:
    return f"{min(east_m):.1f} to {max(east_m):.1f} m east, {min(north_m):.1f} to {max(north_m):.1f} m north"
