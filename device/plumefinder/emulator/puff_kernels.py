"""Carrying the yard's puffs and summing their gas, in float32 loops that vectorise.

Puffs are one array, [quantity, puff]. Walls are [wall, (centre east, north, direction east, north, half length)].
"""

import math

import numpy as np

from plumefinder.model.arrays import Floats
from plumefinder.physics.compiled import formula, kernel
from plumefinder.physics.simd import exp, f32, larger, smaller, sqrt

QUANTITIES = 11
EAST, NORTH, UP, EDDY_EAST, EDDY_NORTH, EDDY_UP, MOVE_EAST, MOVE_NORTH, AGE, TRAVELLED, PPM_M3 = range(QUANTITIES)
BELL_VOLUME = (2 * math.pi) ** 1.5
WALL_END_M = 0.5  # The flow round a sharp end is infinitely fast, so it is blunted over this distance.


@kernel
def stir(puffs: Floats, kept: float, kick_mps: Floats, normals: Floats, starts: Floats) -> None:
    """One Ornstein-Uhlenbeck step of every eddy. Each axis reads the normals from its own start, given as a share."""
    count = puffs.shape[1]
    for axis in range(3):
        eddies_mps, kicks = puffs[EDDY_EAST + axis], normals[int(starts[axis] * (len(normals) - count)) :]
        size_mps = f32(math.sqrt(1.0 - kept * kept) * kick_mps[axis])
        for i in range(count):
            eddies_mps[i] = f32(kept) * eddies_mps[i] + size_mps * kicks[i]


@kernel
def carry(
    puffs: Floats,
    source: tuple[float, float, float, float],
    wind_mps: tuple[float, float],
    walls: Floats,
    life_s: float,
    step_s: float,
) -> None:
    """Move every puff. One whose life ends starts again at the source: (east, north, height, ppm·m³)."""
    count, ages_s, speed_mps = puffs.shape[1], puffs[AGE], f32(math.hypot(wind_mps[0], wind_mps[1]))
    for i in range(count):
        ages_s[i] += f32(step_s)
        if ages_s[i] >= f32(life_s):
            ages_s[i] -= f32(life_s)
            puffs[EAST, i], puffs[NORTH, i], puffs[UP, i], puffs[PPM_M3, i] = source
            puffs[TRAVELLED, i] = 0.0
    for axis in range(2):
        moves_m, eddies_mps = puffs[MOVE_EAST + axis], puffs[EDDY_EAST + axis]
        for i in range(count):
            moves_m[i] = smaller(ages_s[i], f32(step_s)) * (f32(wind_mps[axis]) + eddies_mps[i])
    for wall in walls:
        _bend(puffs, wall)
    for axis in range(2):
        places_m, moves_m = puffs[EAST + axis], puffs[MOVE_EAST + axis]
        for i in range(count):
            places_m[i] += moves_m[i]
    up_m, rises_mps, travelled_m = puffs[UP], puffs[EDDY_UP], puffs[TRAVELLED]
    for i in range(count):
        moved_s = smaller(ages_s[i], f32(step_s))
        up_m[i] += moved_s * rises_mps[i]
        travelled_m[i] += moved_s * speed_mps


@formula
def _in_frame_of(wall: Floats, east_m: float, north_m: float) -> tuple[float, float]:
    """A displacement, as along the wall and across it."""
    return east_m * wall[2] + north_m * wall[3], north_m * wall[2] - east_m * wall[3]


@formula
def crosses(wall: Floats, east_m: float, north_m: float, to_east_m: float, to_north_m: float) -> bool:
    along_m, across_m = _in_frame_of(wall, east_m - wall[0], north_m - wall[1])
    to_along_m, to_across_m = _in_frame_of(wall, to_east_m - wall[0], to_north_m - wall[1])
    is_within = abs(along_m * to_across_m - to_along_m * across_m) <= wall[4] * abs(to_across_m - across_m)
    return ((across_m > 0) != (to_across_m > 0)) & is_within


@kernel
def meets_a_wall(walls: Floats, east_m: float, north_m: float, to_east_m: float, to_north_m: float) -> bool:
    is_met = False
    for wall in walls:
        is_met |= crosses(wall, east_m, north_m, to_east_m, to_north_m)
    return is_met


@formula
def _bend(puffs: Floats, wall: Floats) -> None:
    """Potential flow past a plate from -a to a in the plane z: u - iv = U - iV √(z² / (z² - a²)). It has no wake."""
    half_m2 = wall[4] * wall[4]
    for i in range(puffs.shape[1]):
        east_m, north_m = puffs[EAST, i], puffs[NORTH, i]
        x_m, y_m = _in_frame_of(wall, east_m - wall[0], north_m - wall[1])
        along_m, across_m = _in_frame_of(wall, puffs[MOVE_EAST, i], puffs[MOVE_NORTH, i])
        real_m2, imaginary_m2 = x_m * x_m - y_m * y_m - half_m2, f32(2.0) * x_m * y_m
        scale = half_m2 / larger(real_m2 * real_m2 + imaginary_m2 * imaginary_m2, f32(4 * WALL_END_M**2) * half_m2)
        real, imaginary = f32(1.0) + scale * real_m2, -scale * imaginary_m2
        size = sqrt(real * real + imaginary * imaginary)
        along_m += across_m * math.copysign(sqrt(larger(size - real, f32(0.0)) * f32(0.5)), imaginary)
        across_m *= sqrt(larger(size + real, f32(0.0)) * f32(0.5))
        move_east_m, move_north_m = along_m * wall[2] - across_m * wall[3], along_m * wall[3] + across_m * wall[2]
        if crosses(wall, east_m, north_m, east_m + move_east_m, north_m + move_north_m):  # A finite step can overshoot.
            move_east_m, move_north_m = along_m * wall[2], along_m * wall[3]
        puffs[MOVE_EAST, i], puffs[MOVE_NORTH, i] = move_east_m, move_north_m


@kernel
def gas_map_ppm(
    puffs: Floats, walls: Floats, start_m: float, growth_per_m: float, east_m: Floats, north_m: Floats, height_m: float
) -> Floats:
    """[north, east]. The ground reflects, and a wall hides the puffs behind it."""
    count, up_m = puffs.shape[1], f32(height_m)
    map_ppm, each_ppm = np.empty((len(north_m), len(east_m))), np.empty(count, np.float32)
    for row in range(len(north_m)):
        for column in range(len(east_m)):
            x_m, y_m = f32(east_m[column]), f32(north_m[row])
            for i in range(count):
                per_m = f32(1.0) / (f32(start_m) + f32(growth_per_m) * puffs[TRAVELLED, i])
                dx_m, dy_m = puffs[EAST, i] - x_m, puffs[NORTH, i] - y_m
                direct_m, mirrored_m = puffs[UP, i] - up_m, puffs[UP, i] + up_m
                level_m2, decay = dx_m * dx_m + dy_m * dy_m, f32(-0.5) * per_m * per_m
                direct = exp(decay * (level_m2 + direct_m * direct_m))
                mirrored = exp(decay * (level_m2 + mirrored_m * mirrored_m))
                each_ppm[i] = puffs[PPM_M3, i] * per_m * per_m * per_m * (direct + mirrored)
            for wall in walls:
                for i in range(count):
                    if crosses(wall, x_m, y_m, puffs[EAST, i], puffs[NORTH, i]):
                        each_ppm[i] = 0.0
            total_ppm = f32(0.0)
            for i in range(count):
                total_ppm += each_ppm[i]
            map_ppm[row, column] = total_ppm / BELL_VOLUME
    return map_ppm
