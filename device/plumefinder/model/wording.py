"""Phrases that the screen and the reports share."""

from decimal import ROUND_CEILING, Context

from plumefinder.model.frame import bearing_deg
from plumefinder.model.state import Source, State, Status

COMPASS_POINTS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")


def two_figures(value: float) -> str:
    return f"{float(f'{value:.2g}'):g}"


def metres(distance_m: float) -> str:
    return f"{distance_m:.0f} m" if distance_m >= 9.5 else f"{distance_m:.{1 + (distance_m < 0.95)}f} m"


def ruled_out_text(state: State) -> str:
    """Never "clear" or "no leak": only open air was searched, and only down to a rate, which is rounded up."""
    if not state.ruled_out_g_per_s or state.ruled_out_below_m is None or state.warnings:
        return "A leak is not ruled out"
    rate = Context(prec=2, rounding=ROUND_CEILING).create_decimal(str(state.ruled_out_g_per_s))
    return (
        f"Nothing above {rate.normalize():f} g/s in open air to {state.ruled_out_below_m:g} m high; "
        "buildings, drains and buried pipe not checked"
    )


def named_sources(state: State) -> dict[str, Source]:
    """The sources worth showing, by their mark on a map. Before there is gas, one only says where a leak could hide."""
    shown = state.sources if state.status in (Status.LOCATED, Status.TRACKING) else ()
    return {f"{number}{'' if source.located else '?'}": source for number, source in enumerate(shown, start=1)}


def located_text(state: State) -> str:
    count = sum(source.located for source in state.sources)
    return f"{count} leaks located" if count > 1 else "Leak located"


def standing_text(source: Source) -> str:
    return ("located" if source.located else "best guess only") + (", stopped" if source.stopped else "")


def whereabouts_text(source: Source, east_m: float, north_m: float) -> str:
    """Until the leak is located, a bare distance would look surer than it is."""
    distance = metres(source.distance_m(east_m, north_m))
    if not source.located:
        distance = f"{distance.removesuffix(' m')}±{metres(source.ellipse.semi_major_m)}"
    point = round(bearing_deg(source.east_m - east_m, source.north_m - north_m) / 45) % len(COMPASS_POINTS)
    return f"{distance} {COMPASS_POINTS[point]}"


def rate_text(source: Source) -> str:
    if source.rate_g_per_s is None:
        return "stopped" if source.stopped else "rate unknown"
    return f"{'stopped, was ' if source.stopped else ''}{two_figures(source.rate_g_per_s)} g/s"


def leak_text(source: Source, state: State) -> str:
    """For a mark on someone else's map, where nothing else says how far to trust it."""
    ellipse = source.ellipse
    return " ".join(
        [
            f"{standing_text(source).capitalize()}; {rate_text(source)}.",
            f"95% within ±{metres(ellipse.semi_major_m)} by ±{metres(ellipse.semi_minor_m)}.",
            *(f"Warning: {warning}" for warning in state.warnings),
            *(f"Caution: {caution}" for caution in state.cautions),
        ]
    )
