"""TI's ADS1115, reading up to four antennae in turn."""

import math
from collections.abc import Iterator

import numpy as np

from plumefinder.drivers.samples import AntennaBlock, DeviceError
from plumefinder.drivers.wires import Link
from plumefinder.model.arrays import Floats, Integers
from plumefinder.model.hardware import ADC_RANGES_V, Antenna

RESULT, CONFIGURATION = b"\x00", b"\x01"
START = DONE = 0x8000
SINGLE_ENDED, SINGLE_SHOT_AT_860_HZ = 0x4000, 0x01E3
FULL_SCALE_COUNTS = 32_768
RATE_HZ, BLOCK_SAMPLES = 100.0, 10
CONVERSION_S = 1 / 860
MOST_POLLS = 20  # Each takes 0.12 ms, and the chip's clock may be a tenth slow.


def config_word(channel: int, range_v: float) -> int:
    return START | SINGLE_ENDED | channel << 12 | ADC_RANGES_V.index(range_v) << 9 | SINGLE_SHOT_AT_860_HZ


def centred_volts(counts: Integers, range_v: float) -> Floats:
    """An input against ground spans 0 to the range, so it clips at half the range either side of this zero."""
    return (counts / FULL_SCALE_COUNTS - 0.5) * range_v


def antenna_blocks(link: Link, settings: Antenna) -> Iterator[AntennaBlock]:
    """Blocks its thread. The bus is free during each conversion, which is most of the time."""
    words = [config_word(channel, settings.range_v) for channel in range(settings.channels)]
    started_s, slot = link.now_s(), 0
    while True:
        first_slot, times_s, counts = slot, [], []
        while slot < first_slot + BLOCK_SAMPLES:
            link.sleep(max(started_s + slot / RATE_HZ - link.now_s(), 0.0))
            before_s = link.now_s()
            counts.append([_convert(link, settings.address, word) for word in words])
            after_s = link.now_s()
            times_s.append((before_s + after_s) / 2)
            # A sample may be late, but one whose whole slot has passed is missed.
            slot = max(slot + 1, math.floor((after_s - started_s) * RATE_HZ))
        yield AntennaBlock(np.array(times_s), np.array(counts, np.int16), slot - first_slot - len(times_s))


def _convert(link: Link, address: int, word: int) -> int:
    link.exchange(address, CONFIGURATION + word.to_bytes(2, "big"))
    link.sleep(CONVERSION_S)
    for _ in range(MOST_POLLS):
        state = int.from_bytes(link.exchange(address, CONFIGURATION, 2), "big")
        if state | DONE != word:  # It has no identity register.
            raise DeviceError(f"the chip at 0x{address:02X} is no ADS1115, or lost power")
        if state & DONE:  # Until then, the result is the previous channel's.
            return int.from_bytes(link.exchange(address, RESULT, 2), "big", signed=True)
    raise DeviceError("it stopped converting")
