"""Which devices have gone quiet, and how full the battery is. Staleness is decided here, once."""

from plumefinder.drivers.fitted import Device, Part
from plumefinder.drivers.samples import Voltage
from plumefinder.model.hardware import Battery

BATTERY_LOW_PERCENT, BATTERY_RECOVERED_PERCENT = 15.0, 20.0
SMOOTHING = 0.5  # The motor and buzzer pull the voltage down for moments.


class Health:
    def __init__(self, devices: list[Device], battery: Battery) -> None:
        self._stale_after_s = {device.part: device.stale_after_s for device in devices}
        self._heard_s = dict.fromkeys(self._stale_after_s, 0.0)
        self._errors: dict[Part, str] = {}
        self._battery = battery
        self.battery_percent: float | None = None
        self.is_battery_low = False

    def heard(self, part: Part, now_s: float) -> None:
        self._heard_s[part] = now_s
        self._errors.pop(part, None)

    def failed(self, part: Part, cause: str) -> None:
        self._errors[part] = cause

    def silent(self, now_s: float) -> dict[Part, str]:
        return {
            part: self._errors.get(part, "no new data")
            for part, limit_s in self._stale_after_s.items()
            if now_s - self._heard_s[part] > limit_s
        }

    def take_voltage(self, sample: Voltage) -> None:
        battery = self._battery
        percent = min(max(100 * (sample.volts - battery.empty_v) / (battery.full_v - battery.empty_v), 0.0), 100.0)
        before = percent if self.battery_percent is None else self.battery_percent
        self.battery_percent = before + SMOOTHING * (percent - before)
        limit = BATTERY_RECOVERED_PERCENT if self.is_battery_low else BATTERY_LOW_PERCENT
        self.is_battery_low = self.battery_percent < limit
