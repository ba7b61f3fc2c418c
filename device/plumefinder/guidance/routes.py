"""Shortest ways round obstacles: Dijkstra's algorithm on a visibility graph that is built as it is needed."""

import math
from typing import NamedTuple

import numpy as np

from plumefinder.model.arrays import Flags, Floats, Integers
from plumefinder.physics.compiled import formula, kernel

EDGES_PER_BOX = 16
MOST_NODES = 256
EXIT_RAYS = 24
EXIT_SLACK = 1.2  # A way out of a zone may be this much longer than the shortest, if it suits the goal.


class Obstacles(NamedTuple):
    edges_m: Floats  # Of all zones: [edge, end, (east, north)].
    zones: Integers  # Each edge's zone, counted from 0 in rising order.
    boxes_m: Floats  # Round each run of EDGES_PER_BOX edges: [box, (lowest, highest), (east, north)].
    walls_m: Floats  # Blockages, laid out as edges.
    wall_toll_m: float  # What crossing one counts as.

    @classmethod
    def of(cls, zones_m: list[Floats], walls_m: Floats, wall_toll_m: float) -> "Obstacles":
        edges_m = np.concatenate([np.empty((0, 2, 2)), *zones_m])
        zones = np.repeat(np.arange(len(zones_m)), [len(zone_m) for zone_m in zones_m])
        firsts = np.arange(0, len(edges_m), EDGES_PER_BOX)
        boxes_m = [np.minimum.reduceat(edges_m.min(axis=1), firsts), np.maximum.reduceat(edges_m.max(axis=1), firsts)]
        return cls(edges_m, zones, np.stack(boxes_m, axis=1), walls_m, wall_toll_m)


def shortest_routes(
    start_m: Floats, goals_m: Floats, turns_m: Floats, obstacles: Obstacles, bounds_m: Floats, clearance_m: float
) -> tuple[Floats, Floats]:
    """Each goal's first waypoint and the length of its route, which bends only at some of `turns_m`."""
    if in_zones(start_m[None], obstacles)[0]:
        roots_m, root_lengths_m = _exits(start_m, obstacles, bounds_m, clearance_m)
    else:
        roots_m, root_lengths_m = start_m[None], np.zeros(1)
    turns_m = turns_m[np.argsort(np.hypot(*(turns_m - start_m).T), kind="stable")[:MOST_NODES]]
    nodes_m = np.vstack([roots_m, turns_m])
    lengths_m = np.concatenate([root_lengths_m, np.full(len(turns_m), np.inf)])
    firsts, lengths_m = _search(nodes_m, lengths_m, goals_m, in_zones(goals_m, obstacles), obstacles)
    return np.where(firsts[:, None] < 0, goals_m, nodes_m[firsts]), lengths_m


def in_bounds(points_m: Floats, bounds_m: Floats) -> Flags:
    is_within: Flags = ((points_m >= bounds_m[0]) & (points_m <= bounds_m[1])).all(axis=1)
    return is_within


def _exits(start_m: Floats, obstacles: Obstacles, bounds_m: Floats, clearance_m: float) -> tuple[Floats, Floats]:
    """The nearest points clear of all zones, and how far they are."""
    angles_rad = 2 * np.pi * (np.arange(EXIT_RAYS) + 0.01) / EXIT_RAYS  # Askew, so as not to run along an edge.
    rays = np.column_stack([np.sin(angles_rad), np.cos(angles_rad)])
    lengths_m, tolls_m = _leave(start_m, rays, obstacles, clearance_m)
    exits_m = start_m + lengths_m[:, None] * rays
    costs_m = lengths_m + tolls_m + obstacles.wall_toll_m * ~in_bounds(exits_m, bounds_m)
    best = np.argmin(costs_m)
    is_short = costs_m <= costs_m[best] + (EXIT_SLACK - 1.0) * lengths_m[best]
    return exits_m[is_short], lengths_m[is_short]


@formula
def _meets_at(east_m: float, north_m: float, to_east_m: float, to_north_m: float, edges_m: Floats, edge: int) -> float:
    """How many times the given step it takes to meet an edge; infinity if its ray misses."""
    east_0, north_0 = edges_m[edge, 0, 0] - east_m, edges_m[edge, 0, 1] - north_m
    east_1, north_1 = edges_m[edge, 1, 0] - east_m, edges_m[edge, 1, 1] - north_m
    side_0, side_1 = to_east_m * north_0 - to_north_m * east_0, to_east_m * north_1 - to_north_m * east_1
    if (side_0 > 0.0) == (side_1 > 0.0):
        return math.inf
    steps: float = (east_0 * north_1 - north_0 * east_1) / (side_1 - side_0)
    return steps if steps >= 0.0 else math.inf


@kernel
def _walk_m(from_m: Floats, to_m: Floats, obstacles: Obstacles) -> float:
    """A straight walk's length with its tolls; infinity if it meets a zone."""
    east_m, north_m, to_east_m, to_north_m = from_m[0], from_m[1], to_m[0] - from_m[0], to_m[1] - from_m[1]
    west, east = min(east_m, to_m[0]), max(east_m, to_m[0])
    south, north = min(north_m, to_m[1]), max(north_m, to_m[1])
    edges_m, boxes_m, walls_m = obstacles.edges_m, obstacles.boxes_m, obstacles.walls_m
    for box in range(len(boxes_m)):
        if boxes_m[box, 0, 0] > east or boxes_m[box, 1, 0] < west:
            continue
        if boxes_m[box, 0, 1] > north or boxes_m[box, 1, 1] < south:
            continue
        for edge in range(box * EDGES_PER_BOX, min((box + 1) * EDGES_PER_BOX, len(edges_m))):
            if _meets_at(east_m, north_m, to_east_m, to_north_m, edges_m, edge) <= 1.0:
                return math.inf
    length_m = math.sqrt(to_east_m**2 + to_north_m**2)
    for wall in range(len(walls_m)):
        if _meets_at(east_m, north_m, to_east_m, to_north_m, walls_m, wall) <= 1.0:
            length_m += obstacles.wall_toll_m
    return length_m


@kernel
def in_zones(points_m: Floats, obstacles: Obstacles) -> Flags:
    """By the even-odd rule, zone by zone, as zones may overlap."""
    edges_m, zones, boxes_m = obstacles.edges_m, obstacles.zones, obstacles.boxes_m
    is_inside = np.zeros(len(points_m), np.bool_)
    for point in range(len(points_m)):
        east_m, north_m, odd_zone = points_m[point, 0], points_m[point, 1], -1
        for box in range(len(boxes_m)):
            if boxes_m[box, 0, 1] <= north_m <= boxes_m[box, 1, 1]:
                for edge in range(box * EDGES_PER_BOX, min((box + 1) * EDGES_PER_BOX, len(edges_m))):
                    if _meets_at(east_m, north_m, 1.0, 0.0, edges_m, edge) < math.inf:
                        is_inside[point] |= odd_zone >= 0 and odd_zone != zones[edge]
                        odd_zone = -1 if odd_zone == zones[edge] else zones[edge]
        is_inside[point] |= odd_zone >= 0
    return is_inside


@kernel
def _leave(start_m: Floats, rays: Floats, obstacles: Obstacles, clearance_m: float) -> tuple[Floats, Floats]:
    """How far each ray runs until it is clear of all zones, and its tolls for walls and for entering zones."""
    edges_m, zones, walls_m = obstacles.edges_m, obstacles.zones, obstacles.walls_m
    lengths_m, tolls_m = np.zeros(len(rays)), np.zeros(len(rays))
    for ray in range(len(rays)):
        east, north = rays[ray, 0], rays[ray, 1]
        meets_m, is_in = np.empty(len(edges_m)), np.zeros(zones[-1] + 1, np.bool_)
        for edge in range(len(edges_m)):
            meets_m[edge] = _meets_at(start_m[0], start_m[1], east, north, edges_m, edge)
            is_in[zones[edge]] ^= meets_m[edge] < math.inf
        depth, out_m = is_in.sum(), 0.0
        while True:
            edge = _least(meets_m)
            if depth == 0 or meets_m[edge] == math.inf:
                break
            zone, out_m, meets_m[edge] = zones[edge], meets_m[edge], math.inf
            is_in[zone] = not is_in[zone]
            depth += 1 if is_in[zone] else -1
            tolls_m[ray] += 2.0 * obstacles.wall_toll_m * is_in[zone]
        lengths_m[ray] = min(out_m + clearance_m, (out_m + meets_m[edge]) / 2)
        for wall in range(len(walls_m)):
            if _meets_at(start_m[0], start_m[1], east, north, walls_m, wall) <= lengths_m[ray]:
                tolls_m[ray] += obstacles.wall_toll_m
    return lengths_m, tolls_m


@kernel
def _least(values: Floats) -> int:
    least = 0
    for index in range(len(values)):
        if values[index] < values[least]:
            least = index
    return least


@formula
def _apart_m(points_m: Floats, point: int, others_m: Floats, other: int) -> float:
    return math.sqrt((points_m[point, 0] - others_m[other, 0]) ** 2 + (points_m[point, 1] - others_m[other, 1]) ** 2)


@kernel
def _search(
    nodes_m: Floats, lengths_m: Floats, goals_m: Floats, is_barred: Flags, obstacles: Obstacles
) -> tuple[Integers, Floats]:
    """From the nodes whose length is finite. Gives each goal's first node (-1 for none) and its length."""
    firsts, open_m = np.empty(len(nodes_m), np.int64), lengths_m.copy()
    for node in range(len(nodes_m)):
        firsts[node] = node if lengths_m[node] > 0.0 else -1
    goal_firsts, goal_lengths_m = np.full(len(goals_m), -1), np.full(len(goals_m), math.inf)
    while True:
        node = _least(open_m)
        so_far_m, open_m[node] = open_m[node], math.inf
        if so_far_m == math.inf:
            return goal_firsts, goal_lengths_m
        # Only a walk that could be an improvement is tested against the obstacles.
        for other in range(len(nodes_m)):
            if so_far_m + _apart_m(nodes_m, node, nodes_m, other) < lengths_m[other] * (1.0 - 1e-9):
                length_m = so_far_m + _walk_m(nodes_m[node], nodes_m[other], obstacles)
                if length_m < lengths_m[other]:
                    lengths_m[other] = open_m[other] = length_m
                    firsts[other] = other if firsts[node] < 0 else firsts[node]
        for goal in range(len(goals_m)):
            bound_m = so_far_m + _apart_m(nodes_m, node, goals_m, goal)
            if not is_barred[goal] and bound_m < goal_lengths_m[goal] * (1.0 - 1e-9):
                length_m = so_far_m + _walk_m(nodes_m[node], goals_m[goal], obstacles)
                if length_m < goal_lengths_m[goal]:
                    goal_lengths_m[goal], goal_firsts[goal] = length_m, firsts[node]
