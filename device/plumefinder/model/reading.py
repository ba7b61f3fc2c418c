"""One sample from one sensor."""

import math
from dataclasses import dataclass
from typing import SupportsFloat

from plumefinder.model.errors import InputError

DAY_S = 86_400.0
# Wide enough for any real value, including projected map coordinates and Unix time.
LIMITS = {
    "time_s": (-1e11, 1e11),
    "east_m": (-1e8, 1e8),
    "north_m": (-1e8, 1e8),
    "height_m": (-2.0, 10_000.0),  # A barometer or GPS on the ground can read a little below it.
    "wind_speed_mps": (0.0, 120.0),
    "wind_from_deg": (-360.0, 360.0),
    "position_error_m": (0.0, 10_000.0),
    "pressure_kpa": (30.0, 130.0),
    "temperature_c": (-90.0, 90.0),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """A raw gas reading, placed in metres east and north of the site's origin."""

    time_s: float
    east_m: float
    north_m: float
    height_m: float | None = None  # Above the ground; the carrier's height if not given.
    ppm: float | None = None  # Background, lag and noise still in it.
    hit: bool | None = None
    wind_speed_mps: float | None = None
    wind_from_deg: float | None = None
    unit: str | None = None
    sensor: str | None = None
    position_error_m: float | None = None
    pressure_kpa: float | None = None
    temperature_c: float | None = None

    def __post_init__(self) -> None:
        if self.ppm is not None and type(self.ppm) is not float:
            self._convert_to_float("ppm")
        if self.hit is not None and type(self.hit) is not bool:
            object.__setattr__(self, "hit", bool(self._convert_to_float("hit")))
        for name, (lowest, highest) in LIMITS.items():
            if (value := getattr(self, name)) is None:
                continue
            if type(value) is not float:
                value = self._convert_to_float(name)
            if not lowest <= value <= highest:
                raise InputError(
                    f"{name} is {value:g}, but must lie between {lowest:g} and {highest:g}. "
                    "Check the value and its unit."
                )
        if None in (self.time_s, self.east_m, self.north_m):
            raise InputError("A reading needs time_s, east_m and north_m. Leave out one that has no fix.")
        if self.ppm is None and self.hit is None:
            raise InputError("A reading needs ppm or hit. Give one of them.")
        if self.ppm is not None and not math.isfinite(self.ppm):
            raise InputError(f"ppm is {self.ppm}, which is not a measurement. Leave this reading out.")

    def _convert_to_float(self, name: str) -> float:
        """NumPy's fixed-width scalars would wrap round or lose precision in later arithmetic."""
        value = getattr(self, name)
        is_array_or_time = getattr(value, "ndim", 0) or getattr(getattr(value, "dtype", None), "kind", "") in ("m", "M")
        if isinstance(value, str) or is_array_or_time or not isinstance(value, SupportsFloat):
            raise InputError(
                f"{name} is {value!r}, which is not a number. Give one float, in the unit that its name states."
            )
        object.__setattr__(self, name, float(value))
        return float(value)
