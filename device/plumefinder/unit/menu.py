"""A list to choose from."""

from collections.abc import Callable
from dataclasses import dataclass

Action = Callable[[], "Menu | str | None"]  # It opens a menu, or acts and says what it did.


@dataclass(frozen=True, slots=True)
class Menu:
    title: str
    items: dict[str, Action]
    stays_open: bool = False


def confirm(title: str, label: str, action: Callable[[], str | None]) -> Menu:
    """Cancel comes first, so that a double press does nothing."""
    return Menu(title, {"Cancel": lambda: None, label: action})
