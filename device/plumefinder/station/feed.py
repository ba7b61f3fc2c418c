"""Turns what units send, and what the commander orders, into entries for the station's Finder."""

import math
from collections.abc import Sequence

from plumefinder.links.team_wire import Orders, Profile, Readings, readings_in_frame
from plumefinder.mission.log_format import Entry, Search
from plumefinder.model.config import Area, Config
from plumefinder.model.events import Event, SetArea, SetKeepOut, SetWind
from plumefinder.model.frame import Origin
from plumefinder.model.reading import Reading

MOST_AHEAD_S = 60.0


def under_orders(config: Config, orders: Orders, origin: Origin | None) -> Config:
    """Only ordered keep-out zones count: the units know nothing of those in the config until they are sent."""
    if origin is None:
        return config.model_copy(update={"wind": orders.wind or config.wind, "keep_out": ()})
    try:
        area = Area(**orders.area.in_frame(origin).model_dump()) if orders.area else config.area
    except ValueError:  # The config's site has been moved since.
        area = config.area
    changes = {"area": area, "wind": orders.wind or config.wind, "keep_out": orders.zones_in_frame(origin)}
    return config.model_copy(update=changes)


def events_between(before: Config, after: Config) -> list[Event]:
    events: list[Event] = []
    if after.area and after.area != before.area:
        events.append(SetArea(**after.area.model_dump()))
    if after.wind != before.wind:
        events.append(SetWind(**after.wind.model_dump()))
    if after.keep_out != before.keep_out:
        events.append(SetKeepOut(zones=after.keep_out))
    return events


class Feed:
    """A mission's first readings settle its time 0, and whatever the config leaves open: origin, gas and estimator."""

    def __init__(self, config: Config, first: Readings) -> None:
        sample = first.samples[0]
        if "gas" not in config.model_fields_set:
            config = config.model_copy(update={"gas": first.profile.gas})
        self.has_only_hits, self.zero_utc_s = sample.ppm is None, sample.utc_s
        self.config = config.for_hits() if self.has_only_hits else config
        self.origin = Origin.of(config.site) or Origin(sample.latitude, sample.longitude)
        self.left_out: dict[str, str | None] = {}  # Why a unit's latest readings do not count.
        self._profiles: dict[str, Profile] = {}
        self._last_s: dict[str, float] = {}

    def search(self, orders: Orders) -> Search:
        return Search(under_orders(self.config, orders, self.origin), 0, self.origin)

    def placed(self, unit: str, delivered: Readings) -> list[Reading]:
        return readings_in_frame(unit, delivered.samples, self.origin, self.zero_utc_s)

    def entries(self, unit: str, profile: Profile, placed: Sequence[Reading], now_utc_s: float) -> list[Entry]:
        """In time order, each unit described before its first reading."""
        entries: list[Entry] = []
        why: str | None = "It is over 20 km from the site"
        for reading in placed:
            if profile.gas != self.config.gas:
                why = f"It is set for {profile.gas}, not {self.config.gas}"
            elif (reading.ppm is None) != self.has_only_hits:
                why = "Hits and ppm cannot be mixed"
            elif self.zero_utc_s + reading.time_s > now_utc_s + MOST_AHEAD_S:
                why = "Its clock is ahead"
            elif reading.time_s <= self._last_s.get(unit, -math.inf):
                why = "Its clock has stepped back"
            else:
                if self._profiles.get(unit) != profile:
                    self._profiles[unit] = profile
                    entries.append(profile.joined(unit))
                entries.append(reading)
                self._last_s[unit], why = reading.time_s, None
        self.left_out[unit] = why
        return entries

    def rejoin(self) -> None:
        """For a new Finder, which may not know every unit."""
        self._profiles.clear()
