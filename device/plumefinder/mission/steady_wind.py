"""A wind as someone on the spot would give it: 3@270, or 8mph@SW."""

import re

from plumefinder.mission.survey_wind_faults import MAX_WIND_MPS
from plumefinder.mission.tables.angles import compass_deg
from plumefinder.mission.tables.headings import key_of
from plumefinder.mission.tables.quantities import SPEEDS
from plumefinder.model.config import Config, Wind
from plumefinder.model.errors import InputError

SPEED_WITHIN_RATIO = 1.4  # How well people judge a wind.
STEADY_WIND = re.compile(r"\s*(\d+(?:[.,]\d+)?)\s*([^@]*?)\s*(?:@|\bfrom\b)\s*(\S+)\s*")


def with_steady_wind(config: Config, text: str | None) -> Config:
    """As a told wind, with its doubt. Copied onto each row, it would pass for measured, and never meandering."""
    if text is None:
        return config
    match = STEADY_WIND.fullmatch(text)
    try:
        if not match or not 0.0 <= (from_deg := compass_deg(match[3])) <= 360.0:
            raise ValueError(text)
        speed_mps = float(match[1].replace(",", ".")) * SPEEDS[key_of(match[2] or "m/s")].scale
        if not speed_mps:
            raise ValueError(text)
        speeds_mps = (speed_mps / SPEED_WITHIN_RATIO, speed_mps * SPEED_WITHIN_RATIO)
        wind = Wind(from_deg=from_deg % 360.0, from_within_deg=config.wind.from_within_deg, speed_mps=speeds_mps)
    except (ValueError, KeyError) as error:
        raise InputError(
            f"--wind {text}: not a wind that blows. Give its speed and where it comes from: "
            "3@270 (m/s, degrees), 8mph@SW, 6kt@240 or 12km/h@N."
        ) from error
    if speed_mps > MAX_WIND_MPS:
        raise InputError(
            f"--wind {text}: {speed_mps:.0f} m/s is above the plausible limit of {MAX_WIND_MPS:g} m/s. "
            "Give the speed's unit, as in 40km/h@270."
        )
    return config.model_copy(update={"wind": wind})


def wind_note(wind: Wind) -> str:
    low_mps, high_mps = wind.speed_mps
    bearing = f"{wind.from_deg:g}° ± {wind.from_within_deg:g}°"
    return f"The wind was taken as from {bearing}, at {low_mps:.1f} to {high_mps:.1f} m/s."
