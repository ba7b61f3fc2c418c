"""Finds a gas leak from gas readings: where it is, how large, and how sure."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plumefinder.finder import Finder as Finder
    from plumefinder.model.config import Config as Config
    from plumefinder.model.config_file import load_config as load_config
    from plumefinder.model.errors import InputError as InputError
    from plumefinder.model.events import Blocked as Blocked
    from plumefinder.model.events import GasExcluded as GasExcluded
    from plumefinder.model.events import Joined as Joined
    from plumefinder.model.events import SetArea as SetArea
    from plumefinder.model.events import SetGas as SetGas
    from plumefinder.model.events import SetKeepOut as SetKeepOut
    from plumefinder.model.events import SetWind as SetWind
    from plumefinder.model.events import Zero as Zero
    from plumefinder.model.reading import Reading as Reading
    from plumefinder.model.state import Alarm as Alarm
    from plumefinder.model.state import Source as Source
    from plumefinder.model.state import State as State
    from plumefinder.model.state import Status as Status

# Loaded on first use, so that `plumefinder --help` does not wait for numba.
_EXPORTS = {
    "finder": ("Finder",),
    "model.config": ("Config",),
    "model.config_file": ("load_config",),
    "model.errors": ("InputError",),
    "model.events": ("Blocked", "GasExcluded", "Joined", "SetArea", "SetGas", "SetKeepOut", "SetWind", "Zero"),
    "model.reading": ("Reading",),
    "model.state": ("Alarm", "Source", "State", "Status"),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
