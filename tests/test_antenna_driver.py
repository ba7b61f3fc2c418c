"""The ADS1115 driver, against the register words of the chip's own library, and a chip that keeps time."""

import asyncio
import threading
from contextlib import aclosing
from ctypes import memmove
from functools import partial
from itertools import islice

import numpy as np
import pytest
from pytest import approx

from plumefinder import Config
from plumefinder.drivers import wires
from plumefinder.drivers.ads1115 import antenna_blocks, config_word
from plumefinder.drivers.samples import DeviceError
from plumefinder.drivers.workers import ThreadWorker
from plumefinder.emulator.i2c_devices import Registers, VirtualAds1115, VirtualLink
from plumefinder.model.hardware import Antenna

SETTINGS = Antenna(kind="ads1115", range_v=4.096)
INPUTS_V = (0.5, 1.0, 2.0, -0.125)
COUNTS = [4000, 8000, 16_000, -1000]  # 125 µV each.


def linked():
    chips = {}
    link = VirtualLink(chips)
    chips[0x48] = VirtualAds1115(lambda channel, _: INPUTS_V[channel], link.now_s)
    return link


def test_the_config_words():
    assert [config_word(channel, 4.096) for channel in range(4)] == [0xC3E3, 0xD3E3, 0xE3E3, 0xF3E3]
    assert config_word(0, 2.048) == 0xC5E3


def test_the_chip_gives_the_previous_channel_if_read_early():
    link = linked()
    link.exchange(0x48, b"\x01\xc3\xe3")
    link.sleep(0.002)
    link.exchange(0x48, b"\x01\xd3\xe3")
    link.sleep(1 / 860 - 0.0002)
    assert (link.exchange(0x48, b"\x01", 2), link.exchange(0x48, b"\x00", 2)) == (b"\x53\xe3", b"\x0f\xa0")
    link.sleep(0.001)
    assert (link.exchange(0x48, b"\x01", 2), link.exchange(0x48, b"\x00", 2)) == (b"\xd3\xe3", b"\x1f\x40")


def test_each_channel_is_its_own_at_100_samples_a_second():
    blocks = list(islice(antenna_blocks(linked(), SETTINGS), 20))
    assert np.vstack([block.counts for block in blocks]).tolist() == [COUNTS] * 200
    assert np.diff(np.concatenate([block.times_s for block in blocks])) == approx(0.01)
    assert sum(block.missed for block in blocks) == 0


def test_a_stall_is_counted_and_shows_in_the_times():
    link = linked()
    blocks = antenna_blocks(link, SETTINGS)
    before = next(blocks)
    link.sleep(0.25)
    after = [next(blocks), next(blocks)]
    assert sum(block.missed for block in after) == 24
    assert after[0].times_s[0] - before.times_s[-1] == approx(0.257, abs=0.002)


def test_another_chip_at_the_address_is_named():
    with pytest.raises(DeviceError, match="0x48 is no ADS1115"):
        next(antenna_blocks(VirtualLink({0x48: Registers({}, 1, {1: lambda: b"\0\0"})}), SETTINGS))


def test_on_threads_other_chips_are_served_meanwhile_and_an_error_ends_the_stream(monkeypatch):
    kernel, is_unplugged = threading.Lock(), threading.Event()
    chips = {0x40: Registers({2: b"ok"}, 0, {})}
    chips[0x48] = VirtualAds1115(lambda channel, _: INPUTS_V[channel], wires.time.monotonic)

    class SharedBus:
        def __init__(self, number):
            pass

        def i2c_rdwr(self, write, read=None):
            if is_unplugged.is_set():
                raise OSError(121, "Remote I/O error")
            with kernel:
                reply = chips[write.addr].transfer(bytes(write)[0], bytes(write)[1:], len(read or ()))
            if read:
                memmove(read.buf, reply, len(reply))

    async def play():
        bus = wires.LinuxBus(1, ThreadWorker)
        for _ in range(2):
            is_unplugged.clear()
            async with aclosing(bus.stream(partial(antenna_blocks, settings=SETTINGS))) as blocks:
                assert (await anext(blocks)).counts[-1].tolist() == COUNTS
                assert await bus.transfer(0x40, b"\x02", 2) == b"ok"
                is_unplugged.set()
                with pytest.raises(OSError, match="Remote"):
                    async for _ in blocks:
                        pass

    monkeypatch.setattr(wires, "SMBus", SharedBus)
    monkeypatch.setattr(wires, "BUS_TIMEOUT_S", 10.0)
    monkeypatch.setattr("plumefinder.drivers.ads1115.MOST_POLLS", 10_000)  # This bus takes no time.
    asyncio.run(play())


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"gas_sensor": {"kind": "none"}}, "nothing is sensed"),
        ({"antenna": {"range_v": 3.3}}, "no 3.3 V range"),
        ({"antenna": {"kind": "ads1115"}, "gas_sensor": {"kind": "mps_i2c", "address": 0x48}}, "same I2C address"),
    ],
)
def test_parts_that_cannot_work_are_refused(tables, message):
    with pytest.raises(ValueError, match=message):
        Config.model_validate(tables)
