"""How far each particle's gas stays above a tenth of its lower explosive limit."""

import numpy as np

from plumefinder.estimators.plume import terms
from plumefinder.estimators.plume.sampler import Sampler
from plumefinder.estimators.plume.terms import gas, shape_of, spreads
from plumefinder.estimators.protocol import ZONE_LEL_SHARE, Wedges
from plumefinder.model.arrays import Floats
from plumefinder.physics.compiled import kernel
from plumefinder.physics.simd import exp, f32, sqrt

SAMPLES = 128
PERSON_M, LATELY_CROSSINGS = 1.2, 3.0
SWING_IN_AN_EXPOSURE = 0.1  # The share of the swing's variance that is averaged out in the seconds that count.
HALF_WIDTHS = 1.5
_DISTANCES = np.geomspace(0.02, 6.0, 48).astype(np.float32)


def flammable_wedges(sampler: Sampler, table: Floats) -> Wedges | None:
    """In the wind of the latest cell, and at the worst of the heights at which units or people are."""
    prior, particles = sampler.prior, sampler.some(SAMPLES)
    if prior.gas.lel_ppm is None:
        return None
    latest = table[:, [np.argmax(table[terms.TIME])]]
    latest[terms.GAIN] = prior.ppm_per_g_m3 / prior.reference_m**2 / (ZONE_LEL_SHARE * prior.gas.lel_ppm)
    heights = table[terms.AT_HEIGHT, table[terms.TIME] >= latest[terms.TIME, 0] - LATELY_CROSSINGS]
    lowest, highest = min(float(heights.min()), PERSON_M / prior.reference_m), float(heights.max())
    reaches, half_widths = _reaches(particles, latest, lowest, highest) * prior.reference_m
    if not reaches.any():
        return None
    toward_rad = prior.toward_rad(particles, latest[:, 0]) + latest[-1, 0]  # Over the longest fetch.
    return Wedges(prior.positions_m(particles)[:, :2], toward_rad, reaches, half_widths)


@kernel
def _reaches(particles: Floats, cell: Floats, lowest: float, highest: float) -> Floats:
    """Where the gas on the axis last exceeds 1, and how far to the side the plume goes there."""
    found, excess = np.empty((2, len(particles))), np.empty(len(_DISTANCES), np.float32)
    for index in range(len(particles)):
        shape = shape_of(particles[index])
        reach, cell[terms.AT_HEIGHT, 0] = f32(0.0), min(max(shape.height, lowest), highest)
        for step in range(len(_DISTANCES)):
            along = _DISTANCES[step]
            width, depth, swing = spreads(shape, cell, 0, along)
            peak, fall_off = gas(shape, cell, 0, along, f32(0.0), width + f32(SWING_IN_AN_EXPOSURE) * swing, depth)
            excess[step] = peak * exp(-fall_off)
        for step in range(len(_DISTANCES)):
            reach = _DISTANCES[step] if excess[step] > 1.0 else reach
        width, _, swing = spreads(shape, cell, 0, reach)
        found[0, index], found[1, index] = reach, HALF_WIDTHS * sqrt(width + swing)
    return found
