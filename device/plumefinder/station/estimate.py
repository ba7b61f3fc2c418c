"""The team's estimate as the page shows it, in the words of `locate`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from plumefinder.finder import Finder
from plumefinder.mission.log_format import Content, state_content
from plumefinder.mission.result import Result
from plumefinder.model.events import GasExcluded
from plumefinder.model.frame import Origin
from plumefinder.model.reading import Reading
from plumefinder.model.state import Source, State
from plumefinder.model.wording import metres, named_sources, rate_text
from plumefinder.station.audience import encoded
from plumefinder.station.store import StoredEstimate

SHOWN_SAMPLES = 300
# The page says these for each unit, or draws them.
OF_ONE_WALK = ("distance", "readings", "peak", "lag-compensated", "searched")
LISTS = ("sources", "facts", "warnings", "cautions", "flammable_zones_m", "samples_m")


@dataclass(frozen=True, slots=True)
class Estimate:
    view: Content = field(default_factory=dict)
    state: State | None = None
    reading_count: int = 0  # The number of the mission's stored readings that had been processed.

    @classmethod
    def lacking(cls, why: str) -> "Estimate":
        view = {"status": None, "headline": f"{why} A leak is not ruled out.", "at_s": None, "area": None}
        return cls(view | {name: [] for name in LISTS} | {"larger_area": None, "seeks_another": False})

    @staticmethod
    def query_finder(finder: Finder) -> tuple[State | None, list[list[float]]]:
        """Return the state and the posterior samples. It advances the estimator, so a replay must call it too."""
        state, samples_m = finder.overview(), finder.samples_m(SHOWN_SAMPLES)
        return state, [] if samples_m is None else samples_m[:, :2].astype(float).round(2).tolist()

    @classmethod
    def from_finder(cls, finder: Finder, readings: Sequence[Reading], origin: Origin, at_s: float | None) -> "Estimate":
        """Blocks, so it belongs on the Finder's worker. `readings` is an even sample of the mission's."""
        state, samples_m = cls.query_finder(finder)
        if state is None:
            return cls.lacking("No readings yet.")
        return cls.from_result(Result("", finder, state, readings, origin), samples_m, at_s)

    @classmethod
    def from_result(cls, result: Result, samples_m: list[list[float]], at_s: float | None) -> "Estimate":
        state, area = result.state, result.finder.area
        # Once a leak is settled, the samples turn to where a further one could hide.
        located = [source for source in state.sources if source.located]
        held = sum(source.holds(*place_m) for source in located for place_m in samples_m)
        view = {
            "status": state.status.value,
            "headline": result.headline,
            "at_s": at_s,
            "area": area and area.model_dump(),
            "sources": [
                {"mark": mark, "summary": _format_summary(source), "ellipse": asdict(source.ellipse), **asdict(source)}
                for mark, source in named_sources(state).items()
            ],
            "facts": [fact for fact in result.facts if not set(fact[0].lower().split()) & set(OF_ONE_WALK)],
            "seeks_another": bool(located) and held < len(samples_m) / 4,
            "samples_m": samples_m,
            "warnings": list(result.warnings),
            "peak_compensated_ppm": result.peak_compensated_ppm,
        }
        logged = state_content(state)
        view |= {name: logged[name] for name in ("cautions", "flammable_zones_m", "larger_area")}
        encoded(view)  # A NaN must stop the estimator here, not the loop later.
        return cls(view, state)

    def is_contradicted_by(self, gas_events: Sequence[GasExcluded]) -> bool:
        """Return whether it rules out leaks in spite of `gas_events`, or lacks their peak and so their warning."""
        if not gas_events or self.state is None:
            return False
        peak_ppm = max(event.compensated_ppm for event in gas_events)
        return self.state.ruled_out_g_per_s is not None or bool(peak_ppm > self.view["peak_compensated_ppm"])

    def as_stored(self) -> StoredEstimate:
        assert self.state
        return StoredEstimate(self.view["at_s"], state_content(self.state), self.view, self.reading_count)


def _format_summary(source: Source) -> str:
    position = f"{source.east_m:.0f} m east, {source.north_m:.0f} m north"
    return f"{position}, ±{metres(source.ellipse.semi_major_m)}; {rate_text(source)}"
