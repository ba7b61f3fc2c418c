"""Where a unit may be led: inside the area, and round keep-out zones, hazards and blockages."""

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import is_
from typing import TYPE_CHECKING

import numpy as np

from plumefinder.guidance.blockages import Blockages
from plumefinder.guidance.outlines import crossings, edges_of, turning_points
from plumefinder.model.arrays import Flags, Floats
from plumefinder.model.config import Area, KeepOut
from plumefinder.model.state import Outline

if TYPE_CHECKING:
    from plumefinder.guidance.routes import Obstacles

CLEARANCE_SHARE = 0.01  # Of the area's diagonal: how wide a route rounds a corner.
WIDEST_CLEARANCE_M = 5.0
WALL_TOLL_DIAGONALS = 2.0  # More than nearly any way round.


def _far_outside_m(edges_m: Floats) -> Floats:
    return edges_m.max(axis=(0, 1)) + np.array([[1.0, 1.2345]])


class Ground:
    def __init__(self, area: Area, zones: Iterable[KeepOut]) -> None:
        self._blockages = Blockages()
        self._avoided: tuple[Sequence[Outline | Floats], ...] = ()
        self._hazards_m: list[Floats] = []
        self.redraw(area, zones)

    def redraw(self, area: Area, zones: Iterable[KeepOut]) -> None:
        self.area = area
        self.lowest_m, self.highest_m = np.array([area.east_m, area.north_m]).T
        self.clearance_m = min(CLEARANCE_SHARE * area.diagonal_m, WIDEST_CLEARANCE_M)
        self._zones_m = [edges_of(np.array(zone.corners_m)) for zone in zones]
        self._zone_turns_m: list[Floats] | None = None
        self._graph: tuple[Floats, Obstacles] | None = None

    def avoid(self, *groups: Sequence[Outline | Floats]) -> None:
        """Replace the hazards, which count as keep-out zones, with the outlines in `groups`."""
        if len(groups) == len(self._avoided) and all(map(is_, groups, self._avoided)):
            return
        self._avoided = groups
        self._hazards_m = [edges_of(np.array(outline, float)) for outline in chain(*groups) if len(outline)]
        self._graph = None

    def block(self, position_m: Floats, heading_deg: float, position_error_m: float = 0.0) -> None:
        """Draw a wall across the way ahead, or lengthen the one that is there."""
        self._blockages.press(position_m, heading_deg, 2 * max(self.clearance_m, position_error_m))
        self._graph = None

    def clip(self, points_m: Floats) -> Floats:
        return np.clip(points_m, self.lowest_m, self.highest_m)

    def reachable(self, start_m: Floats, goals_m: Floats, heeds_hazards: bool = True) -> Flags:
        """Which goals a straight walk reaches. From inside a zone, those whose walk leaves it for good."""
        allowed = np.ones(len(goals_m), bool)
        if len(walls_m := self._blockages.edges_m):
            allowed &= ~crossings(start_m, goals_m, walls_m).any(axis=1)
        for edges_m in (*self._zones_m, *(self._hazards_m if heeds_hazards else ())):
            counts = crossings(start_m, np.vstack([goals_m, _far_outside_m(edges_m)]), edges_m).sum(axis=1)
            allowed &= counts[:-1] == counts[-1] % 2
        return allowed

    def is_hazardous(self, place_m: Floats) -> bool:
        return any(crossings(place_m, _far_outside_m(edges_m), edges_m).sum() % 2 for edges_m in self._hazards_m)

    def routes(self, start_m: Floats, goals_m: Floats) -> tuple[Floats, Floats]:
        """Each goal's first waypoint, and the length of the shortest way to it.

        The length is infinite for a goal outside the area, in a zone, or cut off by zones. From inside a zone,
        the way first leaves it. A blockage is only a guess, and must never pen a walker in: where there is no
        way round, the route crosses as few as it can, and each adds WALL_TOLL_DIAGONALS to its length.
        """
        # Imported here: numba takes seconds to load on a board, and the alarms must not wait for it.
        from plumefinder.guidance.routes import in_bounds, shortest_routes

        start_m, goals_m = np.array(start_m, float), np.array(goals_m, float, order="C").reshape(-1, 2)
        if self._zones_m or self._hazards_m or len(self._blockages.edges_m):
            self._graph = self._graph or self._build_graph()
            waypoints_m, lengths_m = shortest_routes(start_m, goals_m, *self._graph, self._bounds_m, self.clearance_m)
        else:
            waypoints_m, lengths_m = goals_m, np.hypot(*(goals_m - start_m).T)
        return waypoints_m, np.where(in_bounds(goals_m, self._bounds_m), lengths_m, np.inf)

    @property
    def _bounds_m(self) -> Floats:
        slack_m = 1e-6 * self.clearance_m  # For rounding in a goal on the area's edge.
        return np.array([self.lowest_m - slack_m, self.highest_m + slack_m])

    def _build_graph(self) -> "tuple[Floats, Obstacles]":
        from plumefinder.guidance.routes import Obstacles, in_bounds, in_zones

        if self._zone_turns_m is None:
            self._zone_turns_m = [turning_points(edges_m[:, 0], self.clearance_m) for edges_m in self._zones_m]
        walls_m = self._blockages.edges_m
        rings_m = [*(edges_m[:, 0] for edges_m in self._hazards_m), *walls_m]
        turns_m = np.vstack([*self._zone_turns_m, *(turning_points(ring_m, self.clearance_m) for ring_m in rings_m)])
        toll_m = WALL_TOLL_DIAGONALS * self.area.diagonal_m
        obstacles = Obstacles.of([*self._zones_m, *self._hazards_m], walls_m, toll_m)
        return turns_m[in_bounds(turns_m, self._bounds_m) & ~in_zones(turns_m, obstacles)], obstacles
