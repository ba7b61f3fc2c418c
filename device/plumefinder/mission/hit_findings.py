"""What a search by hits adds to a result: the wind's statistics, and the paper's own estimate."""

from dataclasses import dataclass
from typing import Any

from plumefinder.estimators.lagrangian.analysis import Analysis
from plumefinder.estimators.lagrangian.estimator import LagrangianEstimator
from plumefinder.estimators.lagrangian.published import Published
from plumefinder.finder import Finder
from plumefinder.model.frame import speed_and_from_deg
from plumefinder.model.wording import two_figures


@dataclass(frozen=True, slots=True)
class HitFindings:
    analysis: Analysis
    published: Published | None  # Only if the hits show a source.

    @classmethod
    def of(cls, finder: Finder) -> "HitFindings | None":
        estimator = finder.estimator
        if not isinstance(estimator, LagrangianEstimator) or estimator.analysis is None:
            return None
        return cls(estimator.analysis, Published.of(estimator.analysis) if estimator.belief().gas_seen else None)

    @property
    def facts(self) -> list[tuple[str, str]]:
        wind, best = self.analysis.wind, self.published
        speed_mps, from_deg = speed_and_from_deg(wind.mean_mps.real, wind.mean_mps.imag)
        swings = "σ {:.2f} along and {:.2f} across".format(*wind.sigmas_mps)
        air = "unstable" if wind.inverse_obukhov_per_m else "neutral"
        has_changed = any(abs(spell.wind.mean_mps - wind.mean_mps) > speed_mps / 4 for spell in self.analysis.spells)
        changed = ", since it last changed" * has_changed
        facts = [("Wind", f"{speed_mps:.1f} m/s from {from_deg:.0f}°{changed}; {swings}; {air} air")]
        if best is None:
            return facts
        terms = f"A_P {two_figures(best.parcel_area_m2)} m², p_FA {two_figures(best.false_hit_chance)}"
        return [
            *facts,
            ("Maximum likelihood", f"{best.place_m.real:.2f} m east, {best.place_m.imag:.2f} m north; {terms}"),
            ("Information rate", f"{two_figures(best.bits_per_s)} bits/s"),
            ("Runs", f"{self.analysis.misfit.overcount:.1f} intervals count as one independent one"),
        ]

    def as_json(self) -> dict[str, Any]:
        wind, best = self.analysis.wind, self.published
        speed_mps, from_deg = speed_and_from_deg(wind.mean_mps.real, wind.mean_mps.imag)
        return {
            "wind": {
                "speed_mps": speed_mps,
                "from_deg": from_deg,
                "sigmas_mps": [*wind.sigmas_mps, wind.vertical_sigma_mps],
                "lagrangian_s": [*wind.lagrangian_s, wind.vertical_lagrangian_s],
                "inverse_obukhov_per_m": wind.inverse_obukhov_per_m,
            },
            "overcount": self.analysis.misfit.overcount,
            "maximum_likelihood": best
            and {
                "east_m": best.place_m.real,
                "north_m": best.place_m.imag,
                "parcel_area_m2": best.parcel_area_m2,
                "false_hit_chance": best.false_hit_chance,
                "information_bits_per_s": best.bits_per_s,
            },
        }
