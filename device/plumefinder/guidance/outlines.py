"""The plane geometry of obstacles. It needs no numba, because the alarm's way out uses it."""

import heapq
import math

import numpy as np

from plumefinder.model.arrays import Flags, Floats

MOST_CORNERS = 48  # Of one obstacle, for routing round it.
NORMALS = np.array([(math.cos(angle_rad), math.sin(angle_rad)) for angle_rad in np.arange(12) * math.tau / 12])


def build_outline_m(extents_m: Floats) -> Floats:
    """Return the [corner, (east, north)] of the convex polygon whose sides lie `extents_m` out along NORMALS."""
    sides = np.stack([NORMALS, np.roll(NORMALS, -1, axis=0)], axis=1)
    corners_m: Floats = np.linalg.solve(sides, np.column_stack([extents_m, np.roll(extents_m, -1)])[..., None])[..., 0]
    return corners_m


def edges_of(ring_m: Floats) -> Floats:
    """A closed ring's [edge, end, (east, north)]."""
    return np.stack([ring_m, np.roll(ring_m, -1, axis=0)], axis=1)


def crossings(start_m: Floats, goals_m: Floats, edges_m: Floats) -> Flags:
    """Whether the line to each goal crosses each edge, as [goal, edge]."""
    walks, ends = (goals_m - start_m)[:, None], edges_m - start_m
    edges = ends[:, 1] - ends[:, 0]
    edge_straddles = (_cross(walks, ends[:, 0]) > 0) != (_cross(walks, ends[:, 1]) > 0)
    walk_straddles = (_cross(edges, -ends[:, 0]) > 0) != (_cross(edges, walks - ends[:, 0]) > 0)
    crosses: Flags = edge_straddles & walk_straddles
    return crosses


def turning_points(ring_m: Floats, clearance_m: float) -> Floats:
    """Points just outside a ring's corners: a shortest way round it bends only there."""
    corners = ring_m[:, 0] + 1j * ring_m[:, 1]
    corners, stray_m = _simplified(corners) if len(corners) > MOST_CORNERS else (corners, 0.0)
    corners = corners[corners != np.roll(corners, 1)]
    out = np.roll(corners, -1) - corners
    out /= np.abs(out)
    into = np.roll(out, 1)
    # Each point is on the outside of its bend, whichever way the ring runs. Those in the zone are dropped later.
    turn_rad = np.angle(out / into)
    outward = -1j * np.where(turn_rad < 0.0, -1.0, 1.0)
    is_sharp = np.abs(turn_rad) > 0.51 * np.pi  # One point would lie far out, so it gets two.
    along = np.tan(np.abs(turn_rad) / np.where(is_sharp, 4.0, 2.0))
    before = corners + (clearance_m + stray_m) * into * (outward + along)
    after = corners + (clearance_m + stray_m) * out * (outward - along)
    points = np.concatenate([before, after[is_sharp]])
    return np.column_stack([points.real, points.imag])


def _simplified(corners: Floats) -> tuple[Floats, float]:
    """The corners that matter most (Douglas and Peucker, 1973), and how far the ring strays from them."""
    closed = np.append(corners, corners[0])

    def worst(first: int, last: int) -> tuple[float, int, int, int]:
        chord, offsets = closed[last] - closed[first], closed[first:last] - closed[first]
        shares = np.clip((offsets / chord).real, 0.0, 1.0) if chord else 0.0
        strays_m = np.abs(offsets - shares * chord)
        return -float(strays_m.max()), first + int(strays_m.argmax()), first, last

    kept, spans = [0], [worst(0, len(corners))]
    while len(kept) < MOST_CORNERS and spans[0][0] < 0.0:
        _, middle, first, last = heapq.heappop(spans)
        kept.append(middle)
        heapq.heappush(spans, worst(first, middle))
        heapq.heappush(spans, worst(middle, last))
    return corners[sorted(kept)], -spans[0][0]


def _cross(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
