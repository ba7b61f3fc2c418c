"""An order from the page, in the mission's metres, and its conversion for the wire."""

from typing import Annotated

import shapely
from pydantic import Field

from plumefinder.links.team_wire import FARTHEST_M, MOST_CORNERS, MOST_ZONES, Box, Orders
from plumefinder.model.config import Area, KeepOut, Wind
from plumefinder.model.errors import InputError
from plumefinder.model.frame import Origin
from plumefinder.model.reading import LIMITS
from plumefinder.model.tables import Table, Whole

# What a field must hold, in the words of the page's forms.
FIELD_RULES = {
    "area": f"The area must be 0.01 m to {FARTHEST_M / 1000:g} km across, both ways. Move a corner.",
    "from_deg": "Give the direction that the wind comes from as a number from 0 to 360°.",
    "from_within_deg": "Give the spread of the wind's direction as a number from 0 to 180°.",
    "speed_mps": "Give two wind speeds from {:g} to {:g} m/s, with the least not above the most.".format(
        *LIMITS["wind_speed_mps"]
    ),
    "keep_out": f"Give at most {MOST_ZONES} zones, each with 3 to {MOST_CORNERS} corners. Remove a zone or a corner.",
}


class OutdatedError(InputError):
    """Someone else has changed what this was based on."""


class OrderChange(Table):
    """The parts that it leaves out stay as they are."""

    mission: Whole
    version: Whole  # Of the orders that its author saw.
    area: Area | None = None
    wind: Wind | None = None
    keep_out: Annotated[tuple[KeepOut, ...], Field(max_length=MOST_ZONES)] | None = None

    def applied_to(self, orders: Orders, origin: Origin) -> Orders:
        def degrees(east_m: float, north_m: float) -> tuple[float, float]:
            if max(abs(east_m), abs(north_m)) > FARTHEST_M:
                raise InputError(f"A corner is over {FARTHEST_M / 1000:g} km from the site. Draw it around the units.")
            return origin.to_degrees(east_m, north_m)

        area, keep_out = orders.area, orders.keep_out
        if self.area:
            (south, west), (north, east) = map(degrees, self.area.east_m, self.area.north_m)
            area = Box(south=south, west=west, north=north, east=east)
        if self.keep_out is not None:
            # Zones that are already in force pass unchanged, even if they are at another site.
            in_force = {
                zone_m: zone for zone in orders.keep_out for zone_m in Orders(keep_out=(zone,)).zones_in_frame(origin)
            }
            keep_out = tuple(
                in_force.get(zone) or tuple(degrees(*corner_m) for corner_m in _validate_zone(zone).corners_m)
                for zone in self.keep_out
            )
        try:
            return Orders(area=area, wind=self.wind or orders.wind, keep_out=keep_out)
        except ValueError as error:
            raise InputError("The area is too thin or too large to send. Draw it again.") from error


def _validate_zone(zone: KeepOut) -> KeepOut:
    if len(zone.corners_m) > MOST_CORNERS:
        raise InputError(f"A zone has over {MOST_CORNERS} corners. Draw it with fewer.")
    if not shapely.Polygon(zone.corners_m).is_valid:
        raise InputError("The zone's edges cross or overlap. Move or undo a corner, so that they go round it in order.")
    return zone
