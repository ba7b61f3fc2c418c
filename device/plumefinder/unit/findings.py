"""What the search has found, in words that fit the screen."""

from plumefinder.model.frame import Origin, bearing_deg
from plumefinder.model.state import Source, State, Status
from plumefinder.model.wording import (
    located_text,
    metres,
    named_sources,
    rate_text,
    ruled_out_text,
    standing_text,
    two_figures,
    whereabouts_text,
)
from plumefinder.unit.track import Point

SEARCHES_ON = "The needle searches on. It does not point to a located leak."
OFFER = "Press Widen area to search further out"
MOST_DETAILED_LEAKS = 4


def banner_of(state: State, is_odour: bool = False) -> str:
    if state.warnings:
        return "ESTIMATE UNSURE"
    return {
        Status.SEARCHING: "SEARCHING",
        Status.TRACKING: "HITS: TRACKING" if is_odour else "GAS: TRACKING",
        Status.LOCATED: located_text(state).upper(),
        Status.NO_SOURCE: "OPEN AIR SEARCHED",
    }[state.status]


def lines_of(state: State, here: Point | None) -> list[str]:
    """For the foot of the screen, in turn. The notes page has the rest of each warning and caution."""
    lines = [text.split(". ")[0].removesuffix(".") for text in (*state.warnings, *state.cautions)]
    if state.status is Status.NO_SOURCE:
        lines.append(ruled_out_text(state))
    if state.status is Status.LOCATED:
        lines += [SEARCHES_ON] * (state.heading_deg is not None)
        sources = named_sources(state)
        if len(sources) > 1 or state.warnings:  # Otherwise it stands beside the needle.
            lines += [f"Leak {mark}: {_summary(source, here)}" for mark, source in sources.items()]
    return lines


def notes_of(state: State) -> list[str]:
    return [*(f"Unsure: {text}" for text in state.warnings), *(f"Caution: {text}" for text in state.cautions)]


def nearest_leak(state: State, here: Point) -> tuple[str, str] | None:
    """Two short lines. A located leak comes before a guess, and a running one before one that has stopped."""
    sources = named_sources(state)
    if not sources:
        return None
    mark, source = min(
        sources.items(),
        key=lambda named: (not named[1].located, named[1].stopped, named[1].distance_m(here.east_m, here.north_m)),
    )
    where = whereabouts_text(source, here.east_m, here.north_m)
    return (f"Leak {mark}: {where}", rate_text(source)) if source.located else (where, "best guess only")


def located_bearings_deg(state: State, here: Point) -> dict[str, float]:
    return {mark: _bearing_deg(source, here) for mark, source in named_sources(state).items() if source.located}


def source_rows(state: State, here: Point | None, origin: Origin) -> tuple[tuple[str, str], ...]:
    """All that is known of one leak, or a list of several."""
    sources, rows = named_sources(state), []
    for mark, source in sources.items():
        position = "{:.5f} {:.5f}".format(*origin.to_degrees(source.east_m, source.north_m))
        if len(sources) == 1:
            rows += [(f"Leak {mark}", standing_text(source)), *_details(source, here), ("At", position)]
            continue
        rows += [(f"Leak {mark}", _summary(source, here))]
        if len(sources) <= MOST_DETAILED_LEAKS:
            within = f"±{metres(source.ellipse.semi_major_m)}"
            rows += [("", f"{position} {within}" if source.located else standing_text(source))]
    return tuple(rows)


def _bearing_deg(source: Source, here: Point) -> float:
    return bearing_deg(source.east_m - here.east_m, source.north_m - here.north_m)


def _summary(source: Source, here: Point | None) -> str:
    where = f"{whereabouts_text(source, here.east_m, here.north_m)}, " if here else ""
    return where + rate_text(source)


def _details(source: Source, here: Point | None) -> list[tuple[str, str]]:
    rows, ellipse = [], source.ellipse
    if here:
        distance = metres(source.distance_m(here.east_m, here.north_m))
        rows += [("From here", f"{distance} at {_bearing_deg(source, here):.0f}°")]
    rows += [("95% within", f"{metres(ellipse.semi_major_m)} × {metres(ellipse.semi_minor_m)}")]
    if source.rate_interval_g_per_s:
        rows += [("Rate", rate_text(source))]
        rows += [("90% within", " to ".join(map(two_figures, source.rate_interval_g_per_s)))]
    return [*rows, ("Height", metres(source.height_m))]
