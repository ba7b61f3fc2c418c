"""A scripted pilot, who takes off, picks the mode, turns the switch on, and does as the status texts ask."""

from collections import deque

from plumefinder.emulator.virtual_autopilot import Mode, VirtualAutopilot
from plumefinder.links.mavlink import Message

ARMS_AT_S, PAUSE_S = 4.0, 1.5
CLIMB_MPS, NEAR_M = 1.5, 0.1
ASKS_FOR_A_CYCLE = "switch off, then on"
CHUNK_CHARS = 50  # A shorter chunk ends its STATUSTEXT sequence.


class Pilot:
    def __init__(self, autopilot: VirtualAutopilot, height_m: float) -> None:
        self._autopilot, self._height_m = autopilot, height_m
        self.has_hands_on = True  # Without them, whoever holds this object works the autopilot's controls.
        self.switched_on_s: float | None = None  # The first time.
        self.texts: deque[tuple[float, int, str]] = deque(maxlen=1000)  # Time, severity and text.
        self.values: dict[str, float] = {}
        self._is_up, self._acts_at_s = False, ARMS_AT_S
        self._partial_text = ""

    def read(self, message: Message) -> None:
        """The ground station."""
        if message.get_type() == "NAMED_VALUE_FLOAT":
            self.values[message.name] = message.value
        elif message.get_type() == "STATUSTEXT":
            self._partial_text = (self._partial_text if message.chunk_seq else "") + message.text
            if message.id and len(message.text) == CHUNK_CHARS:
                return
            text = " ".join(self._partial_text.split())
            self.texts.append((self._autopilot.time_s, message.severity, text))
            if ASKS_FOR_A_CYCLE in text and self.has_hands_on and self._autopilot.is_switch_on:
                self._autopilot.is_switch_on, self._acts_at_s = False, self._autopilot.time_s + PAUSE_S

    def act(self) -> None:
        autopilot, frame = self._autopilot, self._autopilot.frame
        if not self.has_hands_on or autopilot.time_s < self._acts_at_s or not autopilot.has_rc:
            return
        if not self._is_up:
            if not autopilot.is_armed:
                autopilot.arm()
            short_m = 0.0 if frame.is_rover else self._height_m - frame.height_m
            self._is_up = abs(short_m) < NEAR_M and abs(frame.climb_mps) < NEAR_M
            autopilot.sticks_mps = (0j, 0.0 if self._is_up else min(0.7 * short_m, CLIMB_MPS))
        elif autopilot.mode is not Mode.GUIDED:
            autopilot.choose(Mode.GUIDED)
            self._acts_at_s = autopilot.time_s + PAUSE_S
        elif not autopilot.is_switch_on:
            autopilot.is_switch_on, self.switched_on_s = True, self.switched_on_s or autopilot.time_s
