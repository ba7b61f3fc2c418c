"""How far a parcel of air has come, by the Langevin equation: Myrick and Baker (2011), Eq. (9).

Use float64: Eq. (9c) cancels badly at times much shorter than the time scale.
"""

import numpy as np

from plumefinder.model.arrays import Floats


def remembered_s(time_s: Floats, scale_s: float) -> Floats:
    """Eq. (9a): a parcel's own velocity, less the mean wind, carries it for so long before it is forgotten."""
    return -scale_s * np.expm1(-time_s / scale_s)


def spread_m2(time_s: Floats, sigma_mps: float, scale_s: float) -> Floats:
    """Eq. (9d), Taylor's: the variance of a displacement, if the velocity was not measured."""
    return 2.0 * sigma_mps**2 * scale_s * (time_s - remembered_s(time_s, scale_s))


def measured_spread_m2(time_s: Floats, sigma_mps: float, scale_s: float) -> Floats:
    """Eq. (9c): the same if it was, which takes away the variance of Eq. (9a)."""
    unmeasured_m2 = spread_m2(time_s, sigma_mps, scale_s)
    return np.maximum(unmeasured_m2 - (sigma_mps * remembered_s(time_s, scale_s)) ** 2, 0.0)
