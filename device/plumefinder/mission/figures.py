"""The report's plots."""

import numpy as np
from matplotlib import patches
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from plumefinder.mission.incident import unit_name
from plumefinder.mission.result import Result
from plumefinder.model.config import Area, KeepOut
from plumefinder.model.state import Source
from plumefinder.model.wording import named_sources

ESTIMATE, SAMPLES, TRUTH, FLAMMABLE, STOPPED = "#0b4f9e", "#5aa2e8", "#0a7d3c", "#d0006f", "#555555"
MOST_POINTS = 5000
MOST_NAMED_SENSORS = 10
ROSE_SECTORS = 24
PALE_WITHIN_STEPS = 6  # Of the usual step between readings, so that noise is not coloured as gas.
PLAIN = FuncFormatter(lambda value, _: f"{value:g}")


def map_figure(result: Result) -> Figure:
    """The whole site, and beside it the first leak close up."""
    sources = named_sources(result.state)
    figure = Figure(figsize=(11, 5.4), layout="constrained")
    panels = figure.subplots(1, 2 if sources else 1, squeeze=False, width_ratios=[3, 2] if sources else None)[0]
    east_m, north_m, ppm = np.array([(r.east_m, r.north_m, r.ppm or r.hit or 0.0) for r in result.readings]).T
    excess_ppm = np.maximum(ppm - np.quantile(ppm, 0.1), 0.0)
    top_ppm = max(float(excess_ppm.max()), 1.0)
    noise_ppm = float(np.median(np.abs(np.concatenate([[0.0], *(np.diff(r[:, 3]) for r in result.series.values())]))))
    # The strongest reading at each spot, drawn last, so that clean air never hides gas.
    spot_m = max(float(np.hypot(np.ptp(east_m), np.ptp(north_m))), 1e-6) / np.sqrt(MOST_POINTS) / 5
    by_strength = np.argsort(-excess_ppm)
    spots = np.round(east_m / spot_m) + 1j * np.round(north_m / spot_m)
    shown = by_strength[np.sort(np.unique(spots[by_strength], return_index=True)[1])][::-1]
    for axes in panels:
        _draw_tracks(axes, result)
        for outline in result.state.flammable_zones_m:
            zone = patches.Polygon(outline, label="may be flammable (over 10 %LEL)", zorder=3.5)
            zone.set(facecolor=(FLAMMABLE, 0.12), edgecolor=FLAMMABLE, hatch="//", lw=1.4)
            axes.add_patch(zone)
        dots = axes.scatter(
            east_m[shown],
            north_m[shown],
            c=excess_ppm[shown],
            s=90 if len(shown) < 40 else 14,
            cmap="YlOrRd",
            norm=SymLogNorm(max(top_ppm / 100, PALE_WITHIN_STEPS * noise_ppm), vmin=0.0, vmax=top_ppm),
            edgecolors="#777",
            linewidths=0.2,
            zorder=3,
        )
        if sources:
            _draw_estimate(axes, result, sources)
        if result.true_leak_m:
            axes.plot(*result.true_leak_m, "x", color=TRUTH, ms=10, mew=2, zorder=7, label="true leak")
        axes.set(xlabel="east (m)", ylabel="north (m)")
        axes.ticklabel_format(useOffset=False, style="plain")
        axes.grid(alpha=0.25)
    _draw_keep_out(panels[0], result.finder.config.keep_out)
    if area := result.finder.area:
        _draw_area(panels[0], area, "search area", "--")
    if area := result.state.larger_area:
        _draw_area(panels[0], area, "larger area to search", ":")
    panels[0].set_aspect("equal", adjustable="datalim")
    panels[0].set_title("Site")
    if sources:
        mark, best = next(iter(sources.items()))
        reach_m = 1.8 * best.ellipse.semi_major_m
        panels[1].set(title=f"Leak {mark}, close up", aspect="equal")
        panels[1].set_xlim(best.east_m - reach_m, best.east_m + reach_m)
        panels[1].set_ylim(best.north_m - reach_m, best.north_m + reach_m)
        panels[1].locator_params(nbins=5)
    if result.has_ppm:
        figure.colorbar(dots, ax=panels[0], label="highest ppm above background", format=PLAIN, shrink=0.8)
    else:
        panels[0].plot([], [], "o", color=dots.get_cmap()(1.0), label="hits")
    handles, labels = panels[0].get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    figure.legend(once.values(), once.keys(), loc="outside lower center", ncols=5, frameon=False, markerscale=1.3)
    return figure


def ellipse_patch(source: Source) -> patches.Ellipse:
    ellipse = source.ellipse
    size_m = (2 * ellipse.semi_major_m, 2 * ellipse.semi_minor_m)
    outline = patches.Ellipse((source.east_m, source.north_m), *size_m, angle=90 - ellipse.major_axis_deg)
    outline.set(fill=False, color=ESTIMATE, lw=1.6, zorder=5, label="95% ellipse")
    return outline


def _draw_area(axes: Axes, area: Area, label: str, style: str) -> None:
    (west, east), (south, north) = area.east_m, area.north_m
    axes.plot(
        [west, east, east, west, west], [south, south, north, north, south], style, color="#444", lw=0.9, label=label
    )


def _draw_keep_out(axes: Axes, zones: tuple[KeepOut, ...]) -> None:
    for number, zone in enumerate(zones, start=1):
        # add_artist leaves the axis limits alone: a zone may be at another site.
        axes.add_artist(patches.Polygon(zone.corners_m, facecolor="#333c4545", edgecolor="#333c45", label="keep out"))
        east_m, north_m = np.mean(zone.corners_m, axis=0)
        axes.annotate(str(number), (east_m, north_m), ha="center", va="center", weight="bold", in_layout=False)


def _draw_tracks(axes: Axes, result: Result) -> None:
    moving = [rows for rows in result.series.values() if np.ptp(rows[:, 0]) and np.ptp(rows[:, 1:3], axis=0).any()]
    for number, rows in enumerate(moving):
        axes.plot(rows[:, 1], rows[:, 2], color="#999", lw=0.6, zorder=2, label=None if number else "track")
    ends = {reading.unit: reading for reading in result.readings}
    for unit, last in ends.items() if 1 < len(ends) <= MOST_NAMED_SENSORS else ():
        tag = axes.annotate(_label(unit), (last.east_m, last.north_m), (0, -11), textcoords="offset points", fontsize=7)
        side = "right" if last.east_m > np.median([end.east_m for end in ends.values()]) - 1e-6 else "left"
        tag.set(ha=side, zorder=7, clip_on=True, in_layout=False, bbox={"color": "white", "alpha": 0.7, "pad": 1})


def _label(name: str | None) -> str:
    return unit_name(name)[:30].replace("$", r"\$")  # A $ would start a formula.


def _draw_estimate(axes: Axes, result: Result, sources: dict[str, Source]) -> None:
    if (samples_m := result.finder.samples_m(800)) is not None:
        axes.plot(*samples_m.T[:2], ".", ms=3, mew=0, color=SAMPLES, alpha=0.6, zorder=4, label="possible leaks")
    for mark, source in sources.items():
        centre_m = (source.east_m, source.north_m)
        axes.add_patch(ellipse_patch(source))
        axes.plot(*centre_m, "+", color=ESTIMATE, ms=12, mew=2, zorder=6, label="estimate")
        name, colour = (f"{mark} (stopped)", STOPPED) if source.stopped else (mark, ESTIMATE)
        tag = axes.annotate(name, centre_m, (-9, 9), textcoords="offset points", ha="right", color="white", zorder=8)
        tag.set(weight="bold", bbox={"boxstyle": "round", "color": colour}, in_layout=False)


def series_figure(result: Result) -> Figure:
    figure = Figure(figsize=(7.4, 3.9), layout="constrained")
    axes, series = figure.subplots(), result.series
    start_s = min(rows[0, 0] for rows in series.values())
    span_s = max(rows[-1, 0] for rows in series.values()) - start_s
    unit, unit_s = ("h", 3600.0) if span_s > 7200 else ("min", 60.0) if span_s > 300 else ("s", 1.0)
    if span_s == 0.0:
        axes.plot([reading.ppm or 0.0 for reading in result.readings], ".", ms=3)
        axes.set_xlabel("readings, all of one instant, from west to east")
    else:
        lines = []
        for rows in series.values():
            steps_s = np.diff(rows[:, 0])
            gaps = np.flatnonzero(steps_s > 10 * np.median([*steps_s, span_s])) + 1
            times, ppm = np.insert(rows[:, [0, 3]], gaps, np.nan, axis=0).T  # No line across a gap.
            lines += axes.plot((times - start_s) / unit_s, ppm, lw=0.7, marker="." if len(rows) < 30 else "")
        axes.set_xlabel(f"time ({unit})")
        if 1 < len(series) <= MOST_NAMED_SENSORS:
            figure.legend(lines, list(map(_label, series)), loc="outside right upper", fontsize=7, frameon=False)
    axes.set_ylabel("raw reading (ppm)" if result.has_ppm else "hit (1) or none (0)")
    axes.grid(alpha=0.25)
    return figure


def wind_figure(result: Result) -> Figure:
    figure = Figure(figsize=(3.6, 3.9), layout="constrained")
    axes = figure.add_subplot(projection="polar", theta_offset=np.pi / 2, theta_direction=-1)
    axes.set_xticks(np.radians([0, 90, 180, 270]), ["N", "E", "S", "W"])
    winds = [(r.wind_from_deg, r.wind_speed_mps) for r in result.readings]
    measured = np.array([wind for wind in winds if None not in wind])
    if not len(measured):
        told = result.finder.config.wind
        low_rad, high_rad = np.radians(told.from_range_deg)
        axes.bar((low_rad + high_rad) / 2, 1.0, high_rad - low_rad, color=SAMPLES, alpha=0.7)
        source = "Not measured or told" if told.from_deg is None else "As told"
        axes.set(yticks=[], title="{}: {:g} to {:g} m/s".format(source, *told.speed_mps))
        return figure
    sectors = np.round(measured[:, 0] / 360 * ROSE_SECTORS).astype(int) % ROSE_SECTORS
    bands = np.digitize(measured[:, 1], (1.5, 3.0, 6.0))
    below = np.zeros(ROSE_SECTORS)
    labels, colours = (
        ("under 1.5 m/s", "1.5 to 3", "3 to 6", "over 6"),
        ("#c6dbef", "#6baed6", "#2171b5", "#08306b"),
    )
    sector_rad = 2 * np.pi / ROSE_SECTORS
    for band, (label, colour) in enumerate(zip(labels, colours, strict=True)):
        percent = 100 * np.bincount(sectors[bands == band], minlength=ROSE_SECTORS) / len(sectors)
        axes.bar(sector_rad * np.arange(ROSE_SECTORS), percent, sector_rad, below, color=colour, label=label)
        below = below + percent
    axes.set_yticks(MaxNLocator(4).tick_values(0.0, below.max())[1:])
    axes.yaxis.set_major_formatter("{x:g}%")
    axes.tick_params(axis="y", labelsize=7)
    figure.legend(loc="outside lower center", ncols=2, fontsize=8, frameon=False)
    return figure
