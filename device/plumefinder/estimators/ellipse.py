"""The covariance to report for samples that are not normal."""

from plumefinder.estimators.particles import quantiles
from plumefinder.model.arrays import Floats
from plumefinder.model.state import CHI_SQUARED_95
from plumefinder.physics.compiled import kernel

HELD_SHARE = 0.97


def covariance_holding_m2(offsets_m: Floats, weights: Floats, unknown_m2: Floats) -> Floats:
    """The samples' spread plus what they cannot know, sized so that its 95% ellipse holds them."""
    # A few far samples would stretch the ellipse of all, so its shape comes from those that it holds.
    scores = _scores(offsets_m, _spread(offsets_m, weights) + unknown_m2)
    held = weights * (scores <= quantiles(scores, weights, (HELD_SHARE,))[0])
    shape_m2 = _spread(offsets_m, held / held.sum()) + unknown_m2
    (needed,) = quantiles(_scores(offsets_m, shape_m2), weights, (HELD_SHARE,))
    return max(needed / CHI_SQUARED_95, 1.0) * shape_m2


def _spread(offsets_m: Floats, weights: Floats) -> Floats:
    return (offsets_m.T * weights) @ offsets_m


@kernel
def _scores(offsets_m: Floats, covariance_m2: Floats) -> Floats:
    """Squared Mahalanobis distances."""
    east, cross, north = covariance_m2[0, 0], covariance_m2[0, 1], covariance_m2[1, 1]
    dx, dy = offsets_m[:, 0], offsets_m[:, 1]
    scores: Floats = (north * dx * dx - 2 * cross * dx * dy + east * dy * dy) / (east * north - cross * cross)
    return scores
