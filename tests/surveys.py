"""Made-up surveys of a textbook plume (Briggs, rural class D), which shares no code with the product."""

import csv
import math
from pathlib import Path

import numpy as np

from plumefinder import Config, Reading

LEAK_M = (20.0, 50.0)
RATE_G_PER_S = 5.0
METHANE_PPM_PER_G_M3 = 1499.7  # At 20 °C and 101.325 kPa.
YARD = {"area": {"east_m": (0, 100), "north_m": (0, 100)}}


def yard(**more):
    return Config.model_validate(YARD | more)


def plume_ppm(east_m, north_m, from_deg=270.0, rate_g_per_s=RATE_G_PER_S, leak_m=LEAK_M):
    sin, cos = math.sin(math.radians(from_deg + 180)), math.cos(math.radians(from_deg + 180))
    dx, dy = east_m - leak_m[0], north_m - leak_m[1]
    x, y = dx * sin + dy * cos, dx * cos - dy * sin
    if x <= 0:
        return 0.0
    wide, deep = 0.3 + 0.08 * x / math.sqrt(1 + 1e-4 * x), 0.3 + 0.06 * x / math.sqrt(1 + 1.5e-3 * x)
    vertical = sum(math.exp(-0.5 * (gap / deep) ** 2) for gap in (1.2 - 0.5, 1.2 + 0.5))
    g_m3 = rate_g_per_s / (2 * math.pi * 3.0 * wide * deep) * math.exp(-0.5 * (y / wide) ** 2) * vertical
    return METHANE_PPM_PER_G_M3 * g_m3


def _row(rng, time_s, east_m, north_m, from_deg, gas_ppm, background_ppm):
    ppm = background_ppm + gas_ppm * rng.lognormal(-0.045, 0.3) + rng.normal(0, 0.1)
    return {
        "time_s": float(time_s),
        "east_m": float(east_m),
        "north_m": float(north_m),
        "height_m": 1.2,
        "ppm": round(ppm, 4),
        "wind_speed_mps": 3.0,
        "wind_from_deg": round(from_deg % 360, 1),
    }


def transects(seed=0, background_ppm=2.0, lanes_m=(90, 60, 40, 25, 15), **leak):
    """A walker crosses a west wind several times."""
    rng, rows = np.random.default_rng(seed), []
    for lane, east_m in enumerate(lanes_m):
        for north_m in np.arange(25.0, 76.0)[:: -1 if lane % 2 else 1]:
            gas_ppm = plume_ppm(east_m, north_m, **leak)
            rows.append(_row(rng, len(rows) + 20 * lane, east_m, north_m, 270.0, gas_ppm, background_ppm))
    return rows


def fence_line(seed=0, vane_error_deg=0.0, minutes=150, **leak):
    """Six fixed sensors, each with its own baseline, under a wind that turns through every side."""
    rng, rows = np.random.default_rng(seed), []
    posts = [(0, 30, 1.8), (2, 75, 2.3), (25, 85, 2.0), (50, 70, 1.7), (55, 35, 2.2), (25, 15, 2.1)]
    for minute in range(minutes):
        from_deg = 7.3 * minute
        for east_m, north_m, baseline_ppm in posts:
            gas_ppm = plume_ppm(east_m, north_m, from_deg + rng.normal(0, 3), **leak)
            rows.append(_row(rng, 60 * minute, east_m, north_m, from_deg + vane_error_deg, gas_ppm, baseline_ppm))
    return rows


def readings(rows):
    return [Reading(**row) for row in rows]


def write_csv(path, rows):
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return path
