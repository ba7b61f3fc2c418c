"""The commander's orders: which to obey and when, as events in this unit's frame."""

import math
from typing import TYPE_CHECKING

from plumefinder.links.team_gate import Drop
from plumefinder.links.team_roster import LEFT_OVER_AFTER_S
from plumefinder.links.team_wire import Orders
from plumefinder.mission.log_format import Search
from plumefinder.model.config import Area
from plumefinder.model.default_area import area_around
from plumefinder.model.events import Event, SetArea, SetKeepOut, SetWind
from plumefinder.model.reading import Reading
from plumefinder.unit.searcher import Searcher
from plumefinder.unit.team_clock import UtcClock
from plumefinder.unit.team_inbox import is_from_team

if TYPE_CHECKING:
    from plumefinder.unit.instrument import Instrument

OBEY_EVERY_S = 2.0  # Each change has the whole search fitted again.


class Obedience:
    def __init__(self, unit: "Instrument", clock: UtcClock) -> None:
        self._unit, self._clock = unit, clock
        self.obeyed: Orders | None = None
        self.has_rejected_area = False  # Whether the area of `obeyed`, and so its wind, was too far away to use.
        self._latest: Orders | None = None
        self._is_only_retained = False  # Only the broker remembers the latest.
        self._obeyed_s = -math.inf

    def take(self, orders: Orders, is_retained: bool) -> Drop | None:
        latest = self._latest
        if latest and orders.number < latest.number and not self._are_left_over(latest):
            return Drop.REPLAYED
        was_live = latest and latest.number == orders.number and not self._is_only_retained
        self._latest, self._is_only_retained = orders, is_retained and not was_live
        return None

    def obey(self, searcher: Searcher) -> Drop | None:
        orders, now_s = self._latest, self._unit.clock()
        if not orders or self._is_obeyed(orders) or self._are_left_over(orders):
            return None
        if now_s - self._obeyed_s < OBEY_EVERY_S:
            return None
        events, fits = events_for(orders, self.obeyed, searcher.search, self._build_default_area(searcher))
        self.has_rejected_area = not fits
        if not fits:
            kept = self.obeyed or Orders()
            orders = orders.model_copy(update={"area": kept.area, "wind": kept.wind})
        self.obeyed, self._obeyed_s = orders, now_s
        self._unit.note({"orders": orders.number})
        for event in events:
            self._unit.tell(event)
        return None if fits else Drop.UNUSABLE

    def _build_default_area(self, searcher: Searcher) -> Area | None:
        """Return the area around the search's first reading, or around the unit if it has no reading yet."""
        readings = (entry for entry in searcher.history if isinstance(entry, Reading) and not is_from_team(entry))
        if first := next(readings, None):
            return area_around(first.east_m, first.north_m)
        points = self._unit.track.points
        return area_around(points[-1].east_m, points[-1].north_m) if points else None

    def _is_obeyed(self, orders: Orders) -> bool:
        return self.obeyed is not None and self.obeyed.number == orders.number

    def _are_left_over(self, orders: Orders) -> bool:
        if not self._is_only_retained or self._is_obeyed(orders):
            return False
        utc_s = self._clock.utc_s(self._unit.clock())
        return utc_s is None or utc_s - orders.utc_s > LEFT_OVER_AFTER_S


def events_for(
    orders: Orders, before: Orders | None, search: Search, default_area: Area | None = None
) -> tuple[list[Event], bool]:
    """Only what has changed, and whether all of it fits this site.

    What is withdrawn goes back to the unit's config, or to `default_area` if that has no area.
    The config's keep-out zones always stay.
    """
    config, events = search.config, list[Event]()
    if before is None or orders.keep_out != before.keep_out:
        events.append(SetKeepOut(zones=(*config.keep_out, *orders.zones_in_frame(search.origin))))
    before = before or Orders()
    try:
        area = orders.area.in_frame(search.origin) if orders.area else config.area or default_area
    except ValueError:
        return events, False  # They are for another site, so its wind is not this one's either.
    if area and orders.area != before.area:
        events.append(SetArea(**area.model_dump()))
    if orders.wind != before.wind:
        events.append(SetWind(**(orders.wind or config.wind).model_dump()))
    return events, True
