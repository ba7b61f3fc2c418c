"""Anderson and Leang (2025), Fig. 4: a plume mapped by a fast raster scan, with and without compensation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.figure import Figure

from plumefinder.bench.tables import Findings
from plumefinder.emulator.lab import BENCH, CONFIG
from plumefinder.model.arrays import Floats
from plumefinder.physics.lag import Compensator, Lag
from plumefinder.physics.plume import steady_plume

# Section 3.1's example. The scan passes 5 cm below the source, where the plume is finite.
SOURCE_M, BELOW_SOURCE_M = (0.5, 1.5), 0.05
RATE, WIND_MPS, ACROSS_M2_PER_S, VERTICAL_M2_PER_S = 0.15, 4.0, 0.4, 3e-3
LANES, READING_PERIOD_S, AIR_STEPS = 40, 0.1, 10
SCANS: tuple[tuple[Literal["x", "y"], float], ...] = (("y", 9.0), ("x", 5.2))


@dataclass(frozen=True, slots=True)
class Maps:
    """Each is [lane, reading]."""

    east_m: Floats
    north_m: Floats
    true: Floats
    smeared: Floats
    compensated: Floats

    def error_share(self, measured: Floats) -> float:
        return float(np.linalg.norm(measured - self.true) / np.linalg.norm(self.true))


def scan(axis: Literal["x", "y"], times_max_speed: float) -> Maps:
    lag = Lag.of(CONFIG.sensor)
    sweep_m, breadth_m = (BENCH.east_m[1], BENCH.north_m[1])[:: 1 if axis == "x" else -1]
    count = round(sweep_m / (times_max_speed * lag.max_speed_mps(sweep_m) * READING_PERIOD_S))
    along_m = np.tile((np.arange(count * AIR_STEPS) + 0.5) * sweep_m / (count * AIR_STEPS), (LANES, 1))
    along_m[1::2] = along_m[1::2, ::-1]
    lane_m = np.broadcast_to(np.linspace(0.0, breadth_m, LANES)[:, None], along_m.shape)
    east_m, north_m = (along_m, lane_m) if axis == "x" else (lane_m, along_m)
    air = (BELOW_SOURCE_M, RATE, WIND_MPS, ACROSS_M2_PER_S, VERTICAL_M2_PER_S)
    true = np.vectorize(steady_plume)(east_m - SOURCE_M[0], north_m - SOURCE_M[1], *air)

    compensator, shown = Compensator(lag), 0.0
    smeared, compensated = [], []
    for number, values in enumerate(true.reshape(-1, AIR_STEPS).tolist()):
        for value in values:
            shown = lag.respond(shown, value, READING_PERIOD_S / AIR_STEPS)
        smeared.append(shown)
        compensated.append(compensator.compensate(number * READING_PERIOD_S, shown))

    maps = [
        np.reshape(values, (LANES, count, -1)).mean(axis=2) for values in (east_m, north_m, true, smeared, compensated)
    ]
    for values in maps:
        values[1::2] = values[1::2, ::-1]
    return Maps(*maps)


def raster_findings() -> Findings:
    figure, rows = Figure(figsize=(12, 5.4), layout="constrained"), []
    for panels, (axis, times_max_speed) in zip(figure.subplots(2, 3, sharex=True, sharey=True), SCANS, strict=True):
        maps = scan(axis, times_max_speed)
        titles = (f"true; raster along {axis}", f"smeared at {times_max_speed} × V max", "compensated")
        levels = np.linspace(0.0, maps.true.max(), 13)[1:]
        for axes, title, values in zip(panels, titles, (maps.true, maps.smeared, maps.compensated), strict=True):
            axes.contourf(maps.east_m, maps.north_m, values, levels, cmap="YlOrRd", extend="max")
            axes.set(title=title, aspect="equal", xlabel="x (m)", ylabel="y (m)")
            axes.label_outer()
        errors = {
            "smeared_error": maps.error_share(maps.smeared),
            "compensated_error": maps.error_share(maps.compensated),
        }
        rows.append({"raster_along": axis, "times_max_speed": times_max_speed, **errors})
    return Findings({"maps": rows}, figure)
