"""What the finder knows and advises."""

import math
from dataclasses import dataclass
from enum import StrEnum

from plumefinder.model.config import Area
from plumefinder.model.frame import unit_vector

Covariance = tuple[tuple[float, float], tuple[float, float]]
Outline = tuple[tuple[float, float], ...]  # A polygon's corners, in metres east and north.

# The squared Mahalanobis distance that holds 95% of a two-dimensional normal distribution.
CHI_SQUARED_95 = -2.0 * math.log(0.05)


class Status(StrEnum):
    SEARCHING = "searching"
    TRACKING = "tracking"
    LOCATED = "located"
    NO_SOURCE = "no_source"


class Alarm(StrEnum):
    NONE = "none"
    LOW = "low"
    HIGH = "high"


@dataclass(frozen=True, slots=True)
class Ellipse:
    semi_major_m: float
    semi_minor_m: float
    major_axis_deg: float  # Clockwise from north, 0 to 180.


@dataclass(frozen=True, slots=True)
class Source:
    east_m: float
    north_m: float
    height_m: float
    covariance_m2: Covariance
    rate_g_per_s: float | None
    rate_interval_g_per_s: tuple[float, float] | None
    located: bool
    stopped: bool = False  # Its gas is no longer where it was. The rate is the last one seen.

    @property
    def sigma_m(self) -> float:
        """The claimed σ: Anderson and Leang (2025), Eq. (16)."""
        return math.sqrt(self.covariance_m2[0][0] + self.covariance_m2[1][1])

    @property
    def ellipse(self) -> Ellipse:
        """The ellipse that holds the leak 95 times in 100."""
        (east, cross), (_, north) = self.covariance_m2
        middle, radius = (east + north) / 2, math.hypot((north - east) / 2, cross)
        return Ellipse(
            math.sqrt(CHI_SQUARED_95 * (middle + radius)),
            math.sqrt(CHI_SQUARED_95 * max(middle - radius, 0.0)),
            math.degrees(math.atan2(2 * cross, north - east)) / 2 % 180,
        )

    def outline_m(self, corners: int) -> list[tuple[float, float]]:
        """The 95% ellipse as a polygon, anticlockwise."""
        ellipse = self.ellipse
        axis = complex(*unit_vector(ellipse.major_axis_deg))
        offsets_m = (
            axis * complex(ellipse.semi_major_m * math.cos(angle), ellipse.semi_minor_m * math.sin(angle))
            for angle in (math.tau * corner / corners for corner in range(corners))
        )
        return [(self.east_m + offset_m.real, self.north_m + offset_m.imag) for offset_m in offsets_m]

    def distance_m(self, east_m: float, north_m: float) -> float:
        return math.hypot(east_m - self.east_m, north_m - self.north_m)

    def holds(self, east_m: float, north_m: float) -> bool:
        """Whether a point lies inside the 95% ellipse."""
        (east, cross), (_, north) = self.covariance_m2
        dx, dy = east_m - self.east_m, north_m - self.north_m
        spread = north * dx * dx - 2 * cross * dx * dy + east * dy * dy
        return spread < CHI_SQUARED_95 * (east * north - cross * cross)


@dataclass(frozen=True, slots=True)
class State:
    status: Status
    ruled_out_g_per_s: float | None
    alarm: Alarm
    heading_deg: float | None  # None means stay.
    speed_mps: float
    height_m: float
    ppm: float | None  # Compensated for the sensor's lag.
    sources: tuple[Source, ...]
    warnings: tuple[str, ...] = ()  # Reasons not to trust the estimate.
    cautions: tuple[str, ...] = ()  # Dangers that the estimate does not show.
    flammable_zones_m: tuple[Outline, ...] = ()  # Where the gas may pass 10 %LEL.
    larger_area: Area | None = None  # Offered when the leak seems to lie outside the area.
    ruled_out_below_m: float | None = None  # The greatest source height that ruled_out_g_per_s covers.
