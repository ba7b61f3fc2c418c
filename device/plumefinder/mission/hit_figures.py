"""The counterparts of Myrick and Baker's (2011) Fig. 3 to 9, for the record at hand."""

import math

import numpy as np
from matplotlib import patches
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from plumefinder.estimators.lagrangian.intervals import DURATION
from plumefinder.estimators.lagrangian.likelihood import Grid, Likelihood
from plumefinder.estimators.lagrangian.origins import Origins
from plumefinder.estimators.lagrangian.published import Published
from plumefinder.estimators.lagrangian.record import places_m, winds_mps
from plumefinder.mission.figures import ESTIMATE, SAMPLES, TRUTH, ellipse_patch
from plumefinder.mission.hit_findings import HitFindings
from plumefinder.mission.result import Result
from plumefinder.model.arrays import Complexes, Flags, Floats
from plumefinder.physics.langevin import measured_spread_m2, spread_m2
from plumefinder.signals.wind_statistics import WindStatistics

HOLDS_68_SIGMAS = math.sqrt(-2.0 * math.log(0.32))  # In two dimensions.
STATION_M, MOST_STATIONS, STAY_SHARE = 2.0, 30, 0.01
MAP_CELLS = 72
LEVELS_NATS = -2.3 - 7.0 * np.arange(10)[::-1]  # The paper's.
HIT, CONDITIONAL = "#c1121f", "#e08a00"


def hit_figures(result: Result, findings: HitFindings) -> list[tuple[str, str, Figure]]:
    """Each with a title and a caption."""
    wind, best = findings.analysis.wind, findings.published
    table = np.hstack([spell.table for spell in findings.analysis.spells])
    figures = [
        (
            "Plume envelopes",
            "Where 68% of parcels pass in this wind. Measuring a parcel's velocity narrows its envelope.",
            _envelopes(wind, max(findings.analysis.hit_distance_m * 1.5, 15.0)),
        )
    ]
    if best is None:
        return figures
    stations = _stations(best.origins)
    return [
        *figures,
        (
            "Likelihood from hits and from non-hits",
            "At the most likely A_P and p_FA. Darker is likelier: contours are 2.3 nats below the peak, then 7 apart. "
            "Dots are stations, and the cross is the estimate.",
            _components(best, stations[:2], result),
        ),
        (
            "Wind at hits, stations, and contours",
            "Conditional contours fix A_P and p_FA, as the paper does. Marginal ones do not, and allow for runs "
            "of hits. The reported ellipse also allows for the model's own error.",
            _summary(best, findings, table, stations, result),
        ),
    ]


def _stations(origins: Origins) -> list[Flags]:
    """The places of long stays or of hits, with most hits first."""
    left = np.ones(len(origins.places_m), bool)
    stations: list[Flags] = []
    while left.any() and len(stations) < MOST_STATIONS:
        cells = np.round(origins.places_m / (STATION_M / 2))
        distinct, which = np.unique(cells[left], return_inverse=True)
        fullest = distinct[np.argmax(np.bincount(which, origins.is_hit[left] + 1e-4))]
        centre_m = origins.places_m[left & (cells == fullest)].mean()
        stations.append(left & (np.abs(origins.places_m - centre_m) < STATION_M))
        left &= ~stations[-1]
    return stations


def _envelopes(wind: WindStatistics, reach_m: float) -> Figure:
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    above, side, across = figure.subplots(1, 3)
    distances_m = np.linspace(0.0, reach_m, 61)
    times_s, turbulence = distances_m / max(wind.speed_mps, 0.1), (wind.sigmas_mps[1], wind.lagrangian_s[1])
    wide_m, narrow_m = (
        HOLDS_68_SIGMAS * np.sqrt(spread(times_s, *turbulence)) for spread in (spread_m2, measured_spread_m2)
    )
    deep_m = HOLDS_68_SIGMAS * np.sqrt(spread_m2(times_s, wind.vertical_sigma_mps, wind.vertical_lagrangian_s))
    above.fill_between(distances_m, -wide_m, wide_m, color=SAMPLES, alpha=0.4, label="velocity unknown")
    above.fill_between(distances_m, -narrow_m, narrow_m, color=ESTIMATE, alpha=0.7, label="velocity measured")
    above.set(title="From above", xlabel="downwind (m)", ylabel="across (m)")
    above.legend(loc="upper left", fontsize=8)
    side.fill_between(distances_m, wind.height_m - deep_m, wind.height_m + deep_m, color=ESTIMATE, alpha=0.7)
    side.axhline(0.0, color="#444", lw=1)
    side.set(title="From the side; the model has no ground", xlabel="downwind (m)", ylabel="height (m)")
    for step in (10, 20, 40, 60):
        across.add_patch(patches.Ellipse((0, 0), 2 * narrow_m[step], 2 * deep_m[step], fill=False, color=ESTIMATE))
        across.annotate(f"{distances_m[step]:.0f} m", (0.0, deep_m[step]), ha="center", va="bottom", fontsize=8)
    across.autoscale()
    across.set_aspect("equal", adjustable="datalim")
    across.set(title="Across, velocity measured", xlabel="across (m)", ylabel="above the axis (m)")
    return figure


def _conditional(
    best: Published, origins: Origins, centre_m: complex, half_m: float
) -> tuple[Complexes, Floats, Floats]:
    """The site's points, and the log-likelihoods there of the hits and of the non-hits."""
    middles = np.array([centre_m.real, centre_m.imag, *best.best.terms[2:4]])
    grid = Grid(middles[:, None] + np.outer([half_m, half_m, 0.0, 0.0], (-1, 1)), (MAP_CELLS, MAP_CELLS, 1, 1))
    likelihood = Likelihood(grid, grid.steps[0] ** 2 / 4)
    likelihood.add(origins)
    of_hits, of_misses = likelihood.of_hits[0, 0], -best.parcel_area_m2 * likelihood.missed_exposure
    shape = (MAP_CELLS, MAP_CELLS)
    return best.frame.out_of(grid.points_m), of_hits.reshape(shape), of_misses.reshape(shape)


def _components(best: Published, stations: list[Flags], result: Result) -> Figure:
    figure = Figure(figsize=(11, 3.4 * (len(stations) + 1)), layout="constrained")
    rows = {f"Station {number}": station for number, station in enumerate(stations, start=1)}
    rows["All readings"] = np.ones_like(stations[0])
    centres_m = np.array([best.origins.places_m[station].mean() for station in stations])
    half_m = 1.3 * float(np.abs(centres_m - best.best.local_m).max()) + STATION_M
    for panels, (name, picks) in zip(
        figure.subplots(len(rows), 3, sharex=True, sharey=True), rows.items(), strict=True
    ):
        some = best.origins.only(picks)
        points_m, of_hits, of_misses = _conditional(best, some, best.best.local_m, math.sqrt(2.0) * half_m)
        parts = {f"{some.is_hit.sum()} hits": of_hits, "non-hits": of_misses, "both": of_hits + of_misses}
        for axes, (part, nats) in zip(panels, parts.items(), strict=True):
            axes.contourf(points_m.real, points_m.imag, nats - nats.max(), [*LEVELS_NATS, 1.0], cmap="Blues")
            site_m = np.unique(np.round(places_m(some.table), 1))
            axes.plot(site_m.real, site_m.imag, "o", color=HIT, ms=5 if len(site_m) < 50 else 1)
            _mark_source(axes, best, result, half_m)
            axes.set_title(f"{name}: {part}", fontsize=10)
            axes.label_outer()
    return figure


def _mark_source(axes: Axes, best: Published, result: Result, half_m: float) -> None:
    east_m, north_m = best.place_m.real, best.place_m.imag
    axes.plot(east_m, north_m, "+", color=CONDITIONAL, ms=10, mew=2)
    if result.true_leak_m:
        axes.plot(*result.true_leak_m, "x", color=TRUTH, ms=8, mew=2)
    axes.set(xlim=(east_m - half_m, east_m + half_m), ylim=(north_m - half_m, north_m + half_m), aspect="equal")
    axes.set(xlabel="east (m)", ylabel="north (m)")
    axes.ticklabel_format(useOffset=False, style="plain")


def _summary(best: Published, findings: HitFindings, table: Floats, stations: list[Flags], result: Result) -> Figure:
    figure = Figure(figsize=(11, 4.3), layout="constrained")
    (winds, site, close), origins = figure.subplots(1, 3), best.origins
    for is_hit, style in ((False, {"color": "#999", "ms": 2}), (True, {"color": HIT, "ms": 6})):
        velocities_mps = winds_mps(table)[stations[0] & (origins.is_hit == is_hit)]
        winds.plot(velocities_mps.real, velocities_mps.imag, ".", label="hit" if is_hit else "no hit", **style)
    winds.plot(0.0, 0.0, "k+")
    winds.set(title="Wind at station 1", xlabel="toward east (m/s)", ylabel="toward north (m/s)")
    winds.set_aspect("equal", adjustable="datalim")
    winds.legend(fontsize=8)

    reach_m = STATION_M
    for number, station in enumerate(stations, start=1):
        if number <= 2 or table[DURATION, station].sum() > STAY_SHARE * table[DURATION].sum():
            place_m, upwind = places_m(table)[station].mean(), -2.0 * winds_mps(table)[station].mean()
            site.plot(place_m.real, place_m.imag, "o", color=HIT, ms=3 + math.sqrt(origins.is_hit[station].sum()))
            site.arrow(place_m.real, place_m.imag, upwind.real, upwind.imag, head_width=0.4, color="#444", lw=0.6)
            site.annotate(f"  {number}", (place_m.real, place_m.imag), fontsize=8, va="top")
            reach_m = max(reach_m, abs(place_m - best.place_m) + STATION_M)
    _mark_source(site, best, result, reach_m)
    site.set_title("Stations, facing their mean wind")

    source, posterior = result.state.sources[0], findings.analysis.posterior
    half_m = 1.3 * source.ellipse.semi_major_m + source.distance_m(best.place_m.real, best.place_m.imag)
    points_m, of_hits, of_misses = _conditional(best, origins, best.best.local_m, half_m)
    _holding_contours(close, points_m, np.exp(of_hits + of_misses - (of_hits + of_misses).max()), CONDITIONAL)
    points_m = posterior.frame.out_of(posterior.likelihood.grid.points_m)
    marginal = posterior.likelihood.marginals(posterior.power)[0].sum(axis=0).reshape(points_m.shape)
    _holding_contours(close, points_m, marginal, SAMPLES)
    close.add_patch(ellipse_patch(source))
    _mark_source(close, best, result, half_m)
    close.set_title("68% (dashed) and 95% contours")
    keys = {"conditional": CONDITIONAL, "marginal": SAMPLES, "reported": ESTIMATE}
    close.legend([Line2D([], [], color=colour) for colour in keys.values()], list(keys), fontsize=8)
    return figure


def _holding_contours(axes: Axes, points_m: Complexes, densities: Floats, colour: str) -> None:
    falling = np.sort(densities, axis=None)[::-1].astype(float)
    for share, style in ((0.68, "--"), (0.95, "-")):
        level = falling[np.searchsorted(np.cumsum(falling), share * falling.sum())]
        axes.contour(points_m.real, points_m.imag, densities, [0.999 * level], colors=colour, linestyles=style)
