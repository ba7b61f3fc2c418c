"""Where gas may be flammable, and so where a unit is not led."""

import math
from collections.abc import Sequence

import numpy as np

from plumefinder.estimators.protocol import Belief, Wedges
from plumefinder.guidance.outlines import NORMALS, build_outline_m
from plumefinder.model.arrays import Floats
from plumefinder.model.gases import GASES, Gas
from plumefinder.physics.compiled import kernel
from plumefinder.physics.plume import along_and_across_m

ZONE_RISK = 0.3  # A place is in the zone if this share of the samples make it flammable.
WIDEST_MARGIN_M = 5.0  # For the error of the fix.
BERTH_FROM_PERCENT_LEL = 2.0
REMEMBERED_PLACES = 4096
POOLS = "This gas is heavier than air and pools in low places. No flammable zone can be drawn: keep well back."

# Points of a wedge, as shares of its reach and of its half-width.
_PROBES = np.array([(0.0, 0.0), (0.35, 0.0), (0.7, -0.6), (0.7, 0.6), (0.98, -0.5), (0.98, 0.5)])


def risks(wedges: Wedges, points_m: Floats, margin_m: float) -> Floats:
    """For each point, the share of the samples whose wedge comes within the margin of it."""
    toward_rad = wedges.toward_rad
    columns = (*wedges.tips_m.T, np.sin(toward_rad), np.cos(toward_rad), wedges.reaches_m, wedges.half_widths_m)
    table = np.array(columns)[:, wedges.reaches_m > 0.0].copy()
    return _holding(table, np.ascontiguousarray(points_m), margin_m) / len(toward_rad)


def flammable_zone_m(wedges: Wedges, margin_m: float) -> Floats | None:
    """The corners of a convex outline round the places at risk."""
    along_m = _PROBES[:, :1] * (wedges.reaches_m + 2 * margin_m) - 0.99 * margin_m
    across_m = _PROBES[:, 1:] * (wedges.half_widths_m + margin_m)
    offsets_m = ((along_m + 1j * across_m) * np.exp(1j * wedges.toward_rad))[:, wedges.reaches_m > 0.0]
    points_m = (wedges.tips_m[wedges.reaches_m > 0.0] + np.stack([offsets_m.imag, offsets_m.real], axis=2)).reshape(
        -1, 2
    )
    points_m = points_m[risks(wedges, points_m, margin_m) > ZONE_RISK]
    return build_outline_m((points_m @ NORMALS.T).max(axis=0) + 1e-3) if len(points_m) else None


class Berth:
    """A heavy gas pools where no plume predicts, so a unit is led no nearer than where it read much of it."""

    def __init__(self) -> None:
        self._readings: list[tuple[float, float, float]] = []  # (ppm, east, north), for whichever gas is named later.

    def note(self, ppm: float, place_m: tuple[float, float]) -> bool:
        """Whether the reading could count."""
        if ppm <= _LEAST_BERTH_PPM:
            return False
        if len(self._readings) == REMEMBERED_PLACES:
            del self._readings[1::2]
        self._readings.append((ppm, *place_m))
        return True

    def outlines_m(self, gas: Gas, beliefs: Sequence[Belief]) -> list[Floats]:
        """Round each source, out to the furthest of the places that are nearest to it."""
        if not gas.is_heavy or not self._readings:
            return []
        readings, centres_m = np.array(self._readings), np.array([belief.mean_m[:2] for belief in beliefs])
        places_m = readings[readings[:, 0] > _berth_ppm(gas), 1:]
        distances_m = np.linalg.norm(places_m[:, None] - centres_m, axis=2)
        nearest = distances_m.argmin(axis=1)
        return [
            build_outline_m(NORMALS @ centres_m[source] + distances_m[nearest == source, source].max())
            for source in np.unique(nearest)
        ]


def _berth_ppm(gas: Gas) -> float:
    return BERTH_FROM_PERCENT_LEL / 100 * (gas.lel_ppm or math.inf)


_LEAST_BERTH_PPM = min(_berth_ppm(gas) for gas in GASES.values() if gas.is_heavy)


@kernel
def _holding(wedges: Floats, points_m: Floats, margin_m: float) -> Floats:
    counts = np.empty(len(points_m))
    for point in range(len(points_m)):
        count = 0
        for sample in range(wedges.shape[1]):
            east_m, north_m = points_m[point, 0] - wedges[0, sample], points_m[point, 1] - wedges[1, sample]
            along_m, across_m = along_and_across_m(east_m, north_m, wedges[2, sample], wedges[3, sample])
            reach_m, half_width_m = wedges[4, sample], wedges[5, sample]
            is_along = (along_m > -margin_m) & (along_m < reach_m + margin_m)
            count += is_along & ((abs(across_m) - margin_m) * reach_m <= half_width_m * max(along_m, 0.0))
        counts[point] = count
    return counts
