"""The Gaussian plume."""

import math

from plumefinder.physics.compiled import formula
from plumefinder.physics.simd import exp, f32, larger, sqrt

NEAR_FIELD_M = 1e-6
CALM_MPS = 0.3  # A plume's strength goes as 1/speed, but real air is never stiller than this.


@formula
def along_and_across_m(east_m: float, north_m: float, toward_east: float, toward_north: float) -> tuple[float, float]:
    """An offset from the source, in the frame of a wind blowing toward the given unit vector."""
    return east_m * toward_east + north_m * toward_north, north_m * toward_east - east_m * toward_north


@formula
def gaussian_section(
    across_m: float, above_m: float, across_variance_m2: float, vertical_variance_m2: float
) -> tuple[float, float]:
    """A plume's cross-section as (density on the axis in 1/m², exponent of the fall-off from it)."""
    inverse = f32(1.0) / (across_variance_m2 * vertical_variance_m2)
    off_axis = across_m * across_m * vertical_variance_m2 + above_m * above_m * across_variance_m2
    return sqrt(inverse) * f32(0.5 / math.pi), f32(0.5) * off_axis * inverse


@formula
def ground_reflection(height_m: float, source_height_m: float, vertical_variance_m2: float) -> float:
    """The factor by which the image source below the ground raises the concentration."""
    return f32(1.0) + exp(f32(-2.0) * height_m * source_height_m / vertical_variance_m2)


@formula
def steady_plume(
    along_m: float,
    across_m: float,
    above_m: float,
    rate_per_s: float,
    wind_mps: float,
    across_m2_per_s: float,
    vertical_m2_per_s: float,
) -> float:
    """Concentration per m³, in the rate's unit: Anderson and Leang (2025), Eq. (2).

    Departure: distance is floored, because Eq. (2) diverges at the source.
    """
    twice_age_s = f32(2.0) * larger(along_m, f32(NEAR_FIELD_M)) / wind_mps
    density_per_m2, fall_off = gaussian_section(
        across_m, above_m, across_m2_per_s * twice_age_s, vertical_m2_per_s * twice_age_s
    )
    return rate_per_s / wind_mps * density_per_m2 * exp(-fall_off) if along_m > f32(0.0) else f32(0.0)
