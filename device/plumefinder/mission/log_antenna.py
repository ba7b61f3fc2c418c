"""The antenna's raw samples in a mission log. As JSON numbers they would be most of it."""

from base64 import b64decode, b64encode
from pathlib import Path

import numpy as np

from plumefinder.mission.log_format import Content
from plumefinder.mission.log_reader import messages
from plumefinder.model.arrays import Floats, Integers
from plumefinder.model.errors import InputError


def antenna_content(times_s: Floats, counts: Integers, volts_per_count: float, missed: int) -> Content:
    return {
        "time_s": float(times_s[0]),
        "offsets_us": b64encode(np.round((times_s - times_s[0]) * 1e6).astype("<u4").tobytes()).decode(),
        "counts": b64encode(counts.astype("<i2").tobytes()).decode(),
        "volts_per_count": volts_per_count,
        "missed": missed,
    }


def read_antenna(path: Path) -> tuple[Floats, Floats]:
    """Times, and volts as [sample, channel]."""
    times_s, volts = [], []
    for _, _, content in messages(path, ("antenna",)):
        times_s.append(content["time_s"] + np.frombuffer(b64decode(content["offsets_us"]), "<u4") / 1e6)
        counts = np.frombuffer(b64decode(content["counts"]), "<i2").reshape(len(times_s[-1]), -1)
        volts.append(counts * content["volts_per_count"])
    if not times_s:
        raise InputError(f"{path}: the log holds no antenna samples. Give one from a unit with an antenna.")
    return np.concatenate(times_s), np.concatenate(volts)
