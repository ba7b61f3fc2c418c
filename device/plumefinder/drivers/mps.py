"""Starts an MPS and polls it.

No source says whether MEASURE zeroes the sensor in whatever gas surrounds it, so it goes only to an idle sensor.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from plumefinder.drivers import mps_protocol as mps
from plumefinder.drivers.samples import Condition, DeviceError, GasSample
from plumefinder.drivers.wires import Connect, Stream
from plumefinder.model.hardware import GasSensor

REPLY_WITHIN_S = 0.25
TRIES = 3
POLLS_PER_SAMPLE = 4
FIRST_SAMPLE_WITHIN_S = 130.0  # Firmware 4.0 takes up to 121 s.
UNDER_RANGE_TIMEOUT_S = 600.0  # The manual says to wait this long for zero, and then to call support.
IN_GAS_PERCENT_LEL = 3.0  # The sensor's accuracy: a smaller error in its zero is within its specification.
RESTARTED_IN_GAS = "restarted in gas: switch off and on in clean air"
SCALE_CHANGED = "lel_scale changed: switch off and on"
STAYS_UNDER_RANGE = "reads low for 10 min: call its maker"


class MpsState(BaseModel, frozen=True):
    """How the running sensor was started. It outlasts the program, as the sensor does, and the sensor cannot say."""

    version: Literal[1] = 1
    lel_scale: Literal["iso", "iec"] | None = None
    was_restarted_in_gas: bool = False


class MpsDriver:
    """One object serves every connection. `save_state` is called whenever `state` changes."""

    def __init__(
        self, settings: GasSensor, ppm_per_percent_lel: float, state: MpsState, save_state: Callable[[MpsState], None]
    ) -> None:
        self._settings, self._save_state, self.state = settings, save_state, state
        self._in_gas_value = IN_GAS_PERCENT_LEL * (ppm_per_percent_lel if settings.unit == "ppm" else 1.0)
        self._needs_start = self._is_in_gas = False
        self._is_first_contact = True
        self._last_cycle = 0
        self._under_range_since_s: float | None = None

    async def read_samples(self, connect: Connect) -> AsyncGenerator[GasSample]:
        """Yields each new sample, and every answer that has no value. Raises DeviceError or OSError on a failure."""
        loop, settings = asyncio.get_running_loop(), self._settings
        async with connect() as stream:
            await _send_request(stream, mps.STATUS)
            await _send_request(stream, mps.VERSION)
            reply = await self._start_if_idle(stream)
            last_cycle, changed_s, is_measuring = None, loop.time(), False
            while True:
                sample = mps.sample_of(reply, settings.pressure_unit)
                if sample.cycle is not None and sample.cycle < self._last_cycle:
                    self._needs_start = True
                    raise DeviceError("the sensor restarted")
                self._last_cycle = self._last_cycle if sample.cycle is None else sample.cycle
                # The first answer may be a frozen sensor's last, so only a change in the count proves a value.
                is_new = last_cycle is not None and sample.cycle != last_cycle
                if is_new:
                    changed_s, is_measuring = loop.time(), sample.condition is not Condition.WARMING
                is_starting = sample.value is None and not is_measuring
                if loop.time() - changed_s > (FIRST_SAMPLE_WITHIN_S if is_starting else 2 * settings.stale_after_s):
                    self._needs_start = sample.condition is Condition.WARMING
                    raise DeviceError("frozen: switch off and on")
                if is_new or sample.value is None:
                    self._record_gas(sample)
                    yield self._apply_history(sample, loop.time())
                last_cycle = sample.cycle
                await asyncio.sleep(settings.period_s / POLLS_PER_SAMPLE)
                reply = await _send_request(stream, mps.ANSWER)

    async def _start_if_idle(self, stream: Stream) -> mps.Reply:
        """Returns the first ANSWER of a sensor that is measuring."""
        try:
            reply = await _send_request(stream, mps.ANSWER)
        except RequestRefusedError:  # No source says how an idle sensor answers.
            reply = None
        sample = mps.sample_of(reply) if reply else GasSample(Condition.WARMING, cycle=0)
        has_lost_count = sample.cycle is not None and sample.cycle < max(self._last_cycle, 1)
        is_first_contact, self._is_first_contact = self._is_first_contact, False
        may_be_idle = is_first_contact and sample.condition is Condition.WARMING  # It has no zero to lose.
        if reply and not (self._needs_start or has_lost_count or may_be_idle):
            return reply
        # Only switching the whole unit on, which is done in clean air, ends the doubt about the sensor's zero.
        is_power_on = is_first_contact and has_lost_count
        is_suspect = self._is_in_gas or (self.state.was_restarted_in_gas and not is_power_on)
        self.set_state(MpsState(lel_scale=self._settings.lel_scale, was_restarted_in_gas=is_suspect))
        self._needs_start = True  # Until the sensor has acknowledged.
        await _send_request(stream, mps.MEASURE, mps.RUN[self._settings.lel_scale])
        self._needs_start, self._last_cycle = False, mps.MIN_CYCLE
        return await _send_request(stream, mps.ANSWER)

    def set_state(self, state: MpsState) -> None:
        if state != self.state:
            self.state = state
            self._save_state(state)

    def _record_gas(self, sample: GasSample) -> None:
        if sample.condition in (Condition.OVER_RANGE, Condition.GAS_WARNING):
            self._is_in_gas = True
        elif sample.value is not None:
            self._is_in_gas = sample.value >= self._in_gas_value

    def _apply_history(self, sample: GasSample, now_s: float) -> GasSample:
        """Returns the sample with the faults that a single answer cannot show."""
        if not sample.is_under_range:
            self._under_range_since_s = None
        elif self._under_range_since_s is None:
            self._under_range_since_s = now_s
        elif now_s - self._under_range_since_s > UNDER_RANGE_TIMEOUT_S and sample.condition is Condition.FAULT:
            return replace(sample, detail=STAYS_UNDER_RANGE)
        if sample.condition in (Condition.GOOD, Condition.DEGRADED) and self.state.was_restarted_in_gas:
            return replace(sample, condition=Condition.FAULT, detail=RESTARTED_IN_GAS)  # It may read 0 in any gas.
        if sample.condition is Condition.GOOD and self.state.lel_scale not in (None, self._settings.lel_scale):
            return replace(sample, condition=Condition.DEGRADED, detail=SCALE_CHANGED)
        return sample


class RequestRefusedError(DeviceError):
    """The sensor received the request intact, and would not execute it."""


async def _send_request(stream: Stream, command: int, payload: bytes = b"") -> mps.Reply:
    error = DeviceError("no reply")
    for _ in range(TRIES):
        parser = mps.ReplyParser()
        await stream.write(mps.request(command, payload))
        with suppress(TimeoutError):
            async with asyncio.timeout(REPLY_WITHIN_S):
                while not (replies := [r for r in parser.feed(await stream.read()) if r.command == command]):
                    error = DeviceError("garbled replies")
            if not replies[-1].is_refusal:
                return replies[-1]
            error_type = DeviceError if replies[-1].status in mps.LINE_ERROR_STATUSES else RequestRefusedError
            error = error_type(f"request refused (0x{replies[-1].status:02X})")
    raise error
