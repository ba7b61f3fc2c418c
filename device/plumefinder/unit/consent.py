"""Whether the pilot has handed over: a pure state machine. Only one path leads to steering."""

from enum import Enum, auto
from typing import NamedTuple


class Stage(Enum):
    BARRED = auto()  # The config, the mode, the RC link or the vehicle's state forbids it.
    WAITING = auto()  # Nothing forbids it, but the switch has not been seen off since.
    READY = auto()
    GIVEN = auto()


class Cockpit(NamedTuple):
    time_s: float
    bar: str | None  # What forbids steering, whatever the switch says.
    is_switch_on: bool
    switch_read_s: float


class Consent(NamedTuple):
    stage: Stage = Stage.BARRED
    why_not: str = "no autopilot"
    since_s: float = 0.0


def next_consent(consent: Consent, cockpit: Cockpit) -> Consent:
    if cockpit.bar:
        return Consent(Stage.BARRED, cockpit.bar, cockpit.time_s)
    if consent.stage is Stage.BARRED:
        return Consent(Stage.WAITING, "turn the switch off, then on", cockpit.time_s)
    if cockpit.is_switch_on:
        return Consent(Stage.GIVEN, "", cockpit.time_s) if consent.stage is Stage.READY else consent
    # An older reading would let a switch that went on just before the mode pass for one that went on after.
    if consent.stage is Stage.WAITING and cockpit.switch_read_s <= consent.since_s:
        return consent._replace(why_not="the switch is off")
    return Consent(Stage.READY, "the switch is off", cockpit.time_s)
