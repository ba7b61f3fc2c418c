"""The menu, and what each of its items does. One that cannot be done raises InputError, in words for the screen."""

from collections.abc import Callable
from functools import partial

from plumefinder.alarms import Alert
from plumefinder.model.errors import InputError
from plumefinder.model.events import Blocked, SetArea, SetWind, Zero
from plumefinder.model.frame import unit_vector
from plumefinder.unit.antenna_controls import antenna_items
from plumefinder.unit.bump import Phase
from plumefinder.unit.instrument import Instrument
from plumefinder.unit.menu import Action, Menu, confirm

RESET = "Reset the alarm"
WIND_STRENGTHS_MPS = {
    "Light: felt on face": (1.0, 3.5),
    "Fresh: flags extend": (3.0, 7.0),
    "Strong: trees sway": (6.0, 14.0),
}
CALM_MPS = (0.0, 1.0)
AREAS_M = (50, 100, 200)
AHEAD_SHARE = 0.45  # Of its side: the area's middle is this far ahead, so its near edge is just behind.


class Actions:
    def __init__(self, instrument: Instrument, shut_down: Callable[[], None]) -> None:
        self._unit, self._shut_down = instrument, shut_down

    def main_menu(self) -> Menu:
        strengths = {name: partial(self._wind_strength, speeds) for name, speeds in WIND_STRENGTHS_MPS.items()}
        areas = {f"{side_m} m": partial(self._area, side_m) for side_m in AREAS_M}
        gases = {name.replace("_", " ").capitalize(): partial(self._gas, name) for name in self._unit.gas.choices}
        items: dict[str, Action] = {
            "Wind direction": lambda: Menu("Point into the wind", {"It comes from there": self._wind_direction}),
            "Wind strength": lambda: Menu("Wind strength", {**strengths, "Calm": self._calm}),
            "Area ahead": lambda: Menu("Point at the area", dict(areas)),
            "Gas": lambda: Menu("Gas", dict(gases)),
            "Blocked": self.blocked,
            "Zero": partial(confirm, "In fresh air?", "Zero now", self._zero),
            "Bump test": partial(confirm, "In fresh air?", "Start the test", self._bump_test),
            "Calibrate compass": self._calibrate,
            "New search": partial(confirm, "Forget this search?", "New search", self.new_search),
            "Shut down": self._ask_to_shut_down,
        }
        unit = self._unit
        dropped = {
            ("Calibrate compass",): unit.config.compass.kind == "none",
            ("Gas", "Zero", "Bump test"): not unit.gas.is_fitted,
            # Hits need measured wind, but a told direction still leads out of gas if the anemometer fails.
            ("Wind strength",): unit.antenna is not None,
            ("Wind direction",): not unit.gas.is_fitted,
        }
        unwanted = {name for names, applies in dropped.items() if applies for name in names}
        kept = {name: action for name, action in items.items() if name not in unwanted}
        return Menu("Menu", (antenna_items(unit.antenna) if unit.antenna else {}) | kept)

    def _ask_to_shut_down(self) -> Menu:
        title = "Alarms will stop" if self._unit.gas.is_fitted else "Switch off?"
        return confirm(title, "Shut down, lose log" if self._unit.storage.problem else "Shut down", self._shut_down)

    def _facing_deg(self) -> float:
        if self._unit.searches.current is None:
            raise InputError("Wait for GPS first")
        facing_deg = self._unit.pointing.facing_deg(self._unit.clock())
        if facing_deg is None:
            raise InputError("No compass: walk that way as you press")
        return facing_deg

    def _tell_wind(self, **changes: object) -> None:
        if self._unit.searches.current is None:
            raise InputError("Wait for GPS first")
        self._unit.tell(SetWind.model_validate(self._unit.told_wind.model_dump() | changes))

    def _wind_direction(self) -> str:
        from_deg, was_calm = self._facing_deg(), self._unit.told_wind.speed_mps == CALM_MPS
        speeds = {"speed_mps": SetWind().speed_mps} if was_calm else {}
        self._tell_wind(from_deg=from_deg, from_within_deg=SetWind().from_within_deg, **speeds)
        return f"Wind from {from_deg:.0f}°"

    def _wind_strength(self, speed_mps: tuple[float, float]) -> str:
        self._tell_wind(speed_mps=speed_mps)
        return "Wind {:g} to {:g} m/s".format(*speed_mps)

    def _calm(self) -> str:
        self._tell_wind(from_deg=None, speed_mps=CALM_MPS)
        return "Calm: gas may pool anywhere"

    def _area(self, side_m: float) -> str:
        east, north = unit_vector(self._facing_deg())
        if (here := self._unit.track.now(self._unit.clock())) is None:
            raise InputError("Wait for GPS first")
        east_m, north_m = here.east_m + AHEAD_SHARE * side_m * east, here.north_m + AHEAD_SHARE * side_m * north
        half_m = side_m / 2
        self._unit.tell(
            SetArea(east_m=(east_m - half_m, east_m + half_m), north_m=(north_m - half_m, north_m + half_m))
        )
        return f"Searching {side_m} m ahead"

    def widen(self) -> str:
        area = self._unit.offered_area
        assert area
        self._unit.tell(SetArea(east_m=area.east_m, north_m=area.north_m))
        (west, east), (south, north) = area.east_m, area.north_m
        return f"Searching {east - west:.0f} × {north - south:.0f} m"

    def _gas(self, name: str) -> str:
        gas = self._unit.gas
        if name != gas.name:
            before = gas.ppm_per_percent_lel
            gas.choose(name)
            self._unit.searches.change_gas(name, gas.ppm_per_percent_lel / before if before else 1.0)
        return f"Gas: {name.replace('_', ' ')}"

    def blocked(self) -> str:
        if self._unit.heading_deg is None:
            raise InputError("There is no needle to block")
        self._unit.tell(Blocked(heading_deg=self._unit.heading_deg))
        return "Finding a way round"

    def _zero(self) -> str:
        self._need_clean_reading()
        self._unit.gas.zero.take(self._unit.gas.gas)
        self._unit.gas.peak_percent_lel = 0.0
        self._unit.tell(Zero())
        return "Zeroed"

    def _bump_test(self) -> str:
        self._need_clean_reading()
        if self._unit.gas.is_toxic:
            raise InputError("This gas has no alarm to test")
        self._unit.start_bump_test()
        return "Apply test gas within a minute"

    def _need_clean_reading(self) -> None:
        if not self._unit.has_gas_value or self._unit.alert.value.is_gas or self._unit.bump.phase is not Phase.IDLE:
            raise InputError("It needs a steady reading in fresh air")

    def _calibrate(self) -> Menu:
        def finish() -> str:
            self._unit.pointing.finish_calibrating()
            self._unit.storage.remember(compass=self._unit.pointing.calibration)
            return "Compass calibrated"

        self._unit.pointing.start_calibrating()
        return Menu("Turn and tip it every way", {"Done": finish}, stays_open=True)

    def new_search(self) -> str:
        if self._unit.track.fix is None:
            raise InputError("Wait for GPS first")
        self._unit.searches.begin_anew(self._unit.track.fix)
        if not self._unit.alert.value.is_gas and self._unit.bump.is_overdue(self._unit.clock()):
            self._unit.bump.phase = Phase.IDLE
        self._unit.gas.peak_percent_lel = 0.0
        return "New search"

    def acknowledge(self) -> Menu | str:
        unit = self._unit
        if not unit.alert.value.is_gas:
            unit.annunciator.silence_faults()
            return "Quiet for two minutes"
        if not unit.reads_clean_air or not unit.alert.value.latches:
            raise InputError("Not until it reads clean air")
        if unit.alert is Alert.OVER_RANGE:
            # A falling number may mean a richer mixture, so this takes a deliberate reset.
            return confirm("Surely in clean air?", RESET, self._release)
        return self._release()

    def _release(self) -> str:
        if not self._unit.reads_clean_air:
            raise InputError("Not until it reads clean air")
        self._unit.alarms.release()
        return "Alarm acknowledged"
