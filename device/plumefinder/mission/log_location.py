"""Positions as foxglove.LocationFix messages, which MCAP viewers draw on a map."""

import math
from typing import Any, TypedDict

from plumefinder.model.frame import Origin
from plumefinder.model.plain_text import printable

LOCATION_TOPIC = "location"
LOCATION_SCHEMA_NAME = "foxglove.LocationFix"
LOCATION_PERIOD_S = 1.0
MAX_TEAMMATE_TOPICS = 1000
DEGREE_DIGITS = 8  # A millimetre.
COVARIANCE_UNKNOWN = 0


class Timestamp(TypedDict):
    sec: int
    nsec: int


class LocationFix(TypedDict):
    timestamp: Timestamp
    frame_id: str
    latitude: float
    longitude: float
    altitude: float
    position_covariance: list[float]
    position_covariance_type: int


class LocationExtractor:
    """Derives the unit's locations from its checkpoints, and each teammate's from its readings."""

    def __init__(self) -> None:
        self._origin: Origin | None = None
        self._last_times_s: dict[str, float] = {}

    def extract(self, topic: str, time_s: float, content: dict[str, Any]) -> tuple[str, LocationFix] | None:
        """Return the topic and the message of the location that a logged message gives, if it gives one."""
        if topic == "search":
            self._origin = Origin(**content["origin"])
        elif topic == "checkpoint" and content.get("latitude") is not None:
            return LOCATION_TOPIC, _build_fix(time_s, content["latitude"], content["longitude"])
        elif topic == "reading" and self._origin and (unit := content.get("unit")):
            is_due = abs(content["time_s"] - self._last_times_s.get(unit, -math.inf)) >= LOCATION_PERIOD_S
            if is_due and (unit in self._last_times_s or len(self._last_times_s) < MAX_TEAMMATE_TOPICS):
                self._last_times_s[unit] = content["time_s"]
                degrees = self._origin.to_degrees(content["east_m"], content["north_m"])
                return f"{LOCATION_TOPIC}/{printable(unit)}", _build_fix(content["time_s"], *degrees)
        return None


def _build_fix(time_s: float, latitude: float, longitude: float) -> LocationFix:
    seconds, nanoseconds = divmod(max(round(time_s * 1e9), 0), 1_000_000_000)
    return {
        "timestamp": {"sec": seconds, "nsec": nanoseconds},
        "frame_id": "",
        "latitude": round(latitude, DEGREE_DIGITS),
        "longitude": round(longitude, DEGREE_DIGITS),
        "altitude": 0,  # The schema requires one, and the log has only heights above the ground.
        "position_covariance": [0] * 9,
        "position_covariance_type": COVARIANCE_UNKNOWN,
    }
