"""A payload has none of the handheld's parts, unless its config names them."""

from plumefinder.model.config import Config
from plumefinder.model.hardware import Battery, Compass

ROVER_KEYS_REMEDY = "Remove what it names from the config: a rover cannot change its height."


def with_payload_defaults(config: Config) -> Config:
    absent = {"compass": Compass(kind="none"), "battery": Battery(kind="none")} if config.autopilot.is_fitted else {}
    return config.model_copy(
        update={name: none for name, none in absent.items() if name not in config.model_fields_set}
    )


def describe_unused_keys(config: Config, is_rover: bool) -> str | None:
    """Return a sentence naming the keys that this vehicle ignores, or None. Only its heartbeat tells its type."""
    is_set = {
        "min_height_m": "min_height_m" in config.autopilot.model_fields_set,
        "height_band_m": config.carrier.height_band_m is not None,
    }
    keys = [key for key, applies in is_set.items() if applies and is_rover]
    return f"{' and '.join(keys)} cannot apply" if keys else None


def has_panel(config: Config) -> bool:
    return not config.autopilot.is_fitted or "pins" in config.model_fields_set


def has_screen(config: Config) -> bool:
    return not config.autopilot.is_fitted or config.board.framebuffer is not None
