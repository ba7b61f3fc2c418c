"""From weighted samples to the Source that users read."""

from plumefinder.estimators.particles import quantiles
from plumefinder.estimators.protocol import Belief
from plumefinder.model.state import Source

SURE_OF_A_SOURCE = 0.99


def is_located(belief: Belief, within_m: float) -> bool:
    return belief.sigma_m < within_m and belief.source_probability > SURE_OF_A_SOURCE and not belief.doubts


def summarise(belief: Belief, located_within_m: float) -> Source:
    """Anderson and Leang (2025), Eq. (11) and (16)."""
    mean_m = belief.mean_m
    (east_m2, cross_m2), (_, north_m2) = belief.covariance_m2.tolist()
    rate = interval = None
    if belief.rates_g_per_s is not None:
        low, rate, high = quantiles(belief.rates_g_per_s, belief.weights, (0.05, 0.5, 0.95))
        interval = (low, high)
    return Source(
        east_m=float(mean_m[0]),
        north_m=float(mean_m[1]),
        height_m=float(mean_m[2]),
        covariance_m2=((east_m2, cross_m2), (cross_m2, north_m2)),
        rate_g_per_s=rate,
        rate_interval_g_per_s=interval,
        located=is_located(belief, located_within_m),
        stopped=belief.is_stopped,
    )
