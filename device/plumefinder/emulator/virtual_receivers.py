"""How late an autopilot reports the faults of its RC and GPS receivers. docs/flying.md gives the sources."""

import math
from collections.abc import Mapping

PX4_HEALTH_REPORT_PERIOD_S = 2.0
RC_OPTION_IGNORE_RECEIVER_FAILSAFE = 4
FIX_LOSS_DELAY_S = 0.15  # Fitted to the distance that ArduCopter's simulator flies after a GPS loss.
GLITCH_M, GLITCH_FLAG_DELAY_S, GLITCH_JUMP_DELAY_S, GLITCH_CLEAR_DELAY_S = 22.0 + 0j, 1.3, 10.3, 10.0


class RcReceiver:
    """Without a link it holds the last switch position, and only the autopilot's failsafe can reveal that."""

    def __init__(self, is_px4: bool, parameters: Mapping[str, float]) -> None:
        self._is_px4, self._parameters = is_px4, parameters
        self.is_switch_on = self.is_in_failsafe = False
        self.is_reported_healthy = True
        self._received_s, self._reported_s = 0.0, -math.inf

    def update(self, time_s: float, has_link: bool, is_switch_on: bool) -> None:
        parameters = self._parameters
        if has_link:
            self._received_s, self.is_switch_on = time_s, is_switch_on
        if self._is_px4:
            timeout_s = parameters["COM_RC_LOSS_T"]
        else:
            ignores_receiver = int(parameters.get("RC_OPTIONS", 0)) & RC_OPTION_IGNORE_RECEIVER_FAILSAFE
            is_enabled = parameters.get("FS_THR_ENABLE") and not ignores_receiver
            timeout_s = parameters.get("RC_FS_TIMEOUT", 0.5) if is_enabled else math.inf
        self.is_in_failsafe = time_s - self._received_s >= timeout_s - 1e-6
        if not self._is_px4 or time_s - self._reported_s >= PX4_HEALTH_REPORT_PERIOD_S - 1e-6:
            self._reported_s, self.is_reported_healthy = time_s, not self.is_in_failsafe


class GpsEstimate:
    """The filter rejects a glitch and flags it, and accepts the new position only if it lasts."""

    def __init__(self) -> None:
        self.offset_m = 0j  # Of the reported position from the true one.
        self.has_fix = self.has_position = self.is_glitch_flagged = False
        self._agreed_s = 0.0
        self._signal_s = self._rejected_s = -math.inf

    def update(self, time_s: float, has_signal: bool, has_glitch: bool) -> None:
        if has_signal:
            self._signal_s, self.has_position = time_s, True  # It dead-reckons through a later loss.
        self.has_fix = time_s - self._signal_s < FIX_LOSS_DELAY_S
        measured_offset_m, disagreed_s = GLITCH_M * has_glitch, time_s - self._agreed_s + 1e-6
        if measured_offset_m == self.offset_m or disagreed_s >= GLITCH_JUMP_DELAY_S:
            self.offset_m, self._agreed_s = measured_offset_m, time_s
        elif disagreed_s >= GLITCH_FLAG_DELAY_S:
            self._rejected_s = time_s
        self.is_glitch_flagged = time_s - self._rejected_s < GLITCH_CLEAR_DELAY_S
