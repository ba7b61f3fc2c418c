"""Plays a recorded concentration movie, such as GADEN's, as the air of the lab's bench."""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from plumefinder.emulator.lab import lab_world
from plumefinder.emulator.walls import Wall, box
from plumefinder.emulator.world import Leak, World
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Area
from plumefinder.model.errors import InputError
from plumefinder.model.frame import speed_and_from_deg

ARRAYS = ("ppm", "t", "y", "x", "z", "source", "wind")
MAX_MOVIE_BYTES = 1_000_000_000


@dataclass(frozen=True, slots=True)
class Movie:
    ppm: Floats  # [time, north, east]
    times_s: Floats
    north_m: Floats
    east_m: Floats
    height_m: float
    leak: Leak
    wind_mps: tuple[float, float]
    walls: tuple[Wall, ...]


def load_movie(path: Path) -> Movie:
    remedy = f"Give an .npz file with the arrays {', '.join(ARRAYS)}."
    try:
        with zipfile.ZipFile(path) as archive:
            size_bytes = sum(member.file_size for member in archive.infolist())
        if size_bytes > MAX_MOVIE_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_MOVIE_BYTES / 1e6:g} MB")
        with np.load(path) as arrays:
            ppm, times_s, north_m, east_m, height_m, source_m, wind_mps = (arrays[name] for name in ARRAYS)
            walls = box(*arrays["box"].tolist()) if "box" in arrays else ()
        axes = (times_s, north_m, east_m)
        if ppm.shape != tuple(axis.size for axis in axes) or min(ppm.shape) < 2:
            raise ValueError(f"ppm has shape {ppm.shape}, which is not that of t, y and x")
        if not all((np.diff(axis) > 0).all() for axis in axes) or not np.isfinite(ppm).all():
            raise ValueError("t, y and x must increase, and ppm must be finite")
        leak_east_m, leak_north_m, leak_height_m = source_m.tolist()
        leak = Leak(leak_east_m, leak_north_m, leak_height_m, None)
        return Movie(ppm, *axes, float(height_m), leak, (float(wind_mps[0]), float(wind_mps[1])), walls)
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, TypeError, IndexError) as error:
        raise InputError(f"{path}: not a usable movie: {error}. {remedy}") from error


class Playback:
    """Loops the movie from a given frame. It is one horizontal slice, so height plays no part."""

    def __init__(self, movie: Movie, start_frame: int) -> None:
        self._movie, self.wind_mps = movie, movie.wind_mps
        self._frames_per_s = 1.0 / float(np.diff(movie.times_s).mean())
        self._frame = start_frame + 0.25  # Off the boundary between frames, where rounding would decide.

    def advance(self, step_s: float) -> None:
        self._frame += step_s * self._frames_per_s

    def excess_map_ppm(self, east_m: Floats, north_m: Floats, height_m: float) -> Floats:
        frame = self._movie.ppm[int(self._frame) % len(self._movie.ppm)]
        return _shares(self._movie.north_m, north_m) @ frame @ _shares(self._movie.east_m, east_m).T


def _shares(axis_m: Floats, at_m: Floats) -> Floats:
    """Linear interpolation, as [point, sample of the axis]."""
    samples = np.arange(len(axis_m))
    return np.maximum(1.0 - np.abs(np.interp(at_m, axis_m, samples)[:, None] - samples), 0.0)


def movie_world(movie: Movie, rng: np.random.Generator) -> World:
    lab = lab_world(rng)
    east_m, north_m = ((float(axis[0]), float(axis[-1])) for axis in (movie.east_m, movie.north_m))
    area, told = Area(east_m=east_m, north_m=north_m), lab.config
    config = told.model_copy(
        update={
            "area": area,
            "source": told.source.model_copy(update={"height_m": (movie.leak.height_m,) * 2}),
            "wind": told.wind.model_copy(update={"from_deg": speed_and_from_deg(*movie.wind_mps)[1]}),
            "carrier": told.carrier.model_copy(update={"height_m": movie.height_m}),
        }
    )
    air = Playback(movie, int(rng.integers(len(movie.ppm))))
    return replace(lab, air=air, leaks=(movie.leak,), config=config, bounds=area, walls=movie.walls)
