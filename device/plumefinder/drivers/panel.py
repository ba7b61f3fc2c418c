"""The three buttons, the buzzer, the LED and the vibration motor."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gpiozero import Button, DigitalOutputDevice, PWMOutputDevice

from plumefinder.model.hardware import Pins

LEFT, MIDDLE, RIGHT = range(3)
BOUNCE_S = 0.02
DEVICE_DIRECTORY = Path("/dev")
HEADER_CHIP_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # Pi 5, Pi 4, earlier boards.


def pin_factory(name: str) -> Any:
    """The one that was asked for: gpiozero would otherwise try each in turn."""
    if name == "mock":
        from gpiozero.pins.mock import MockFactory, MockPWMPin

        return MockFactory(pin_class=MockPWMPin)
    from gpiozero.pins.lgpio import LGPIOFactory

    return LGPIOFactory(chip=find_header_chip())


def find_header_chip() -> int:
    """Returns the N of the `/dev/gpiochipN` that drives the 40-pin header. On a Pi 5 it depends on the kernel."""
    import lgpio

    for chip in sorted(int(path.name.removeprefix("gpiochip")) for path in DEVICE_DIRECTORY.glob("gpiochip[0-9]*")):
        handle = lgpio.gpiochip_open(chip)
        *_, label = lgpio.gpio_get_chip_info(handle)
        lgpio.gpiochip_close(handle)
        if label in HEADER_CHIP_LABELS:
            return chip
    raise OSError("no GPIO chip drives a Raspberry Pi's header")


class Panel:
    def __init__(self, pins: Pins, factory: Any) -> None:
        self._buzzer = PWMOutputDevice(pins.buzzer, pin_factory=factory)  # A piezo needs its tone made for it.
        self._led, self._motor = (DigitalOutputDevice(pin, pin_factory=factory) for pin in (pins.led, pins.motor))
        self._buttons = [
            Button(pin, bounce_time=BOUNCE_S, pin_factory=factory)
            for pin in (pins.left_button, pins.middle_button, pins.right_button)
        ]

    def on_press(self, handle: Callable[[int], None]) -> None:
        """Presses come on gpiozero's threads, and are handed to the running loop."""
        loop = asyncio.get_running_loop()
        for number, button in enumerate(self._buttons):
            button.when_pressed = partial(lambda which: loop.call_soon_threadsafe(handle, which), number)

    def signal(self, tone_hz: float | None, light: bool, vibrate: bool) -> None:
        if tone_hz:
            self._buzzer.frequency = tone_hz
        self._buzzer.value = 0.5 if tone_hz else 0.0
        self._led.value, self._motor.value = light, vibrate

    def close(self) -> None:
        self.signal(None, light=False, vibrate=False)
        for device in (self._buzzer, self._led, self._motor, *self._buttons):
            device.close()
