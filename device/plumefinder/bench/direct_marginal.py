"""The full marginal posterior of hits, beside a peer that sums Eq. (22) and (26) directly at each point."""

import math
import time
from collections.abc import Sequence

import numpy as np

from plumefinder.bench.tables import Row
from plumefinder.emulator.world import World
from plumefinder.estimators.lagrangian.flights import published_flights
from plumefinder.estimators.lagrangian.intervals import HIT
from plumefinder.estimators.lagrangian.likelihood import Grid, Likelihood
from plumefinder.estimators.lagrangian.origins import Frame, Origins
from plumefinder.estimators.lagrangian.posterior import FULL_COUNTS
from plumefinder.estimators.lagrangian.record import Spell, places_m, winds_mps
from plumefinder.finder import Finder
from plumefinder.mission.hit_findings import HitFindings
from plumefinder.model.arrays import Complexes, Floats
from plumefinder.model.reading import Reading
from plumefinder.physics.compiled import kernel
from plumefinder.signals.wind_statistics import wind_statistics

HALF_SIDE_M, DIRECT_POINTS = 10.0, 48


def marginal_speed(world: World, readings: Sequence[Reading]) -> Row:
    """Over a square round the source, with Table 2's flights. The peer is timed on some points, and scaled up."""
    finder = Finder(world.config)
    finder.survey(readings)
    findings = HitFindings.of(finder)
    assert findings
    table = np.hstack([spell.table for spell in findings.analysis.spells])
    spell = Spell(wind_statistics(winds_mps(table), 1.0, world.config.carrier.height_m), table)
    frame = Frame(complex(*world.leaks[0].place_m), spell.wind.downwind)
    sides_m = (-HALF_SIDE_M, HALF_SIDE_M)
    grid = Grid(np.array([sides_m, sides_m, np.log((0.5, 10.0)), np.log((5e-4, 0.03))]), FULL_COUNTS)

    started_s = time.process_time()
    likelihood = Likelihood(grid)
    likelihood.add(Origins.of([spell], frame, published_flights, world.config.source.height_m))
    places, _, log_factor = likelihood.marginals()
    ours_s = time.process_time() - started_s

    points_m, marginal = grid.points_m.ravel(), places.sum(axis=0).astype(float)
    likeliest = np.argsort(-marginal)[:DIRECT_POINTS]
    direct_nats(spell, frame, points_m[:1], likelihood)
    started_s = time.process_time()
    direct = np.exp(direct_nats(spell, frame, points_m[likeliest], likelihood) - log_factor).sum(axis=(1, 2))
    direct_s = (time.process_time() - started_s) * len(points_m) / DIRECT_POINTS
    return {
        "grid": " × ".join(map(str, FULL_COUNTS)),
        "seconds": ours_s,
        "direct_seconds": direct_s,
        "times_faster": direct_s / ours_s,
        "largest_difference_of_peak": float(np.abs(direct - marginal[likeliest]).max() / direct.max()),
    }


def direct_nats(spell: Spell, frame: Frame, points_m: Complexes, like: Likelihood) -> Floats:
    """[point, area, rate], for one-second intervals, a source at their height, and a frame along the wind."""
    local_m, swings_mps = (
        frame.into(places_m(spell.table)),
        (winds_mps(spell.table) - spell.wind.mean_mps) / frame.downwind,
    )
    intervals = np.column_stack([local_m.real, local_m.imag, swings_mps.real, swings_mps.imag, spell.table[HIT]])
    flights, false_chances = np.array(published_flights(spell.wind)), -np.expm1(-like.false_rates_per_s.astype(float))
    return _direct(points_m, intervals, flights, spell.wind.speed_mps, like.areas_m2.astype(float), false_chances)


@kernel
def _direct(
    points_m: Complexes, intervals: Floats, flights: Floats, speed_mps: float, areas_m2: Floats, false_chances: Floats
) -> Floats:
    nats = np.zeros((len(points_m), len(areas_m2), len(false_chances)))
    peaks = flights[1] / np.sqrt(math.tau**3 * flights[5] * flights[6] * flights[7])
    without_false = np.log1p(-false_chances)
    for point in range(len(points_m)):
        missed, misses = 0.0, 0
        for x_m, y_m, along_mps, across_mps, hit in intervals:
            integral = 0.0
            for flight in range(flights.shape[1]):
                dx_m = points_m[point].real - x_m + speed_mps * flights[0, flight] + along_mps * flights[3, flight]
                dy_m = points_m[point].imag - y_m + across_mps * flights[4, flight]
                integral += peaks[flight] * math.exp(
                    -0.5 * (dx_m**2 / flights[5, flight] + dy_m**2 / flights[6, flight])
                )
            if not hit:
                missed, misses = missed + integral, misses + 1
                continue
            for area in range(len(areas_m2)):
                nats[point, area] += np.log(
                    false_chances - (1.0 - false_chances) * math.expm1(-areas_m2[area] * integral)
                )
        for area in range(len(areas_m2)):
            nats[point, area] += misses * without_false - areas_m2[area] * missed
    return nats
