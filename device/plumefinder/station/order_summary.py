"""Which parts of what the map shows have been sent to the units, and which are only in the station's config."""

import numpy as np

from plumefinder.links.team_wire import Orders, Zone
from plumefinder.mission.log_format import Content
from plumefinder.model.config import Config, KeepOut

PART_NAMES = {"area": "area", "wind": "wind", "keep_out": "keep-out zones"}
ZONE_TOLERANCE_M = 0.5  # For the conversion to degrees and back.


class OrderSummary:
    def __init__(self, orders: Orders, config: Config, in_force: Config, inherited_zones: set[Zone]) -> None:
        """`in_force` is `config` under `orders`. `inherited_zones` are those that the mission began with."""
        unsent: Content = {}  # The order that would send them.
        if config.area and not orders.area:
            unsent["area"] = config.area.model_dump()
        if config.wind.from_deg is not None and not orders.wind:
            unsent["wind"] = config.wind.model_dump()
        if zones := [zone for zone in config.keep_out if not any(_is_equal(zone, one) for one in in_force.keep_out)]:
            unsent["keep_out"] = [zone.model_dump() for zone in (*in_force.keep_out, *zones)]
        sent = [part for part in PART_NAMES if getattr(orders, part)]
        self.view: Content = {
            "version": orders.number,
            **in_force.model_dump(include=set(PART_NAMES)),
            "sent": sent,
            "unsent": unsent,
            "zone_count": len(orders.keep_out),
            "inherited_zone_count": len(inherited_zones & set(orders.keep_out)),
        }
        # For the row of a unit that has confirmed these orders.
        self.received_text: str | None = None
        if sent:
            names = " and ".join(PART_NAMES[part] for part in sent)
            self.received_text = f"has only the ordered {names}" if unsent else "has the orders"


def _is_equal(zone: KeepOut, other: KeepOut) -> bool:
    return len(zone.corners_m) == len(other.corners_m) and np.allclose(
        zone.corners_m, other.corners_m, rtol=0.0, atol=ZONE_TOLERANCE_M
    )
