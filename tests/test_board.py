"""What only a real board has: real transports and threads, the framebuffer, systemd and the installer."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from ctypes import memmove
from types import SimpleNamespace

import pygame
import pytest

from conftest import ROOT
from plumefinder import Config
from plumefinder.bench.running_unit import RunningUnit
from plumefinder.bench.unit import kill_row
from plumefinder.drivers import panel, wires
from plumefinder.drivers.gas_lines import GasLineDecoder
from plumefinder.drivers.lines import LineParser, listen
from plumefinder.drivers.workers import ThreadWorker
from plumefinder.emulator.faults import Fault
from plumefinder.emulator.window import Window
from plumefinder.model.config_file import salvage_config
from plumefinder.model.hardware import RESERVED_PINS, GasSensor, Pins
from plumefinder.screen.framebuffer import Lcd
from plumefinder.screen.view import Page, Urgency, View
from plumefinder.unit.defaults import with_defaults
from plumefinder.unit.doctor import examine
from rigs import lab_rig, on_virtual_time


async def until(condition):
    for _ in range(2000):
        if condition():
            return
        await asyncio.sleep(0.05)
    raise AssertionError("it never happened")


def test_the_window_on_pseudo_terminals_with_a_cable_pulled_and_put_back(tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")

    def key(code):
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=code))

    async def play():
        rig = lab_rig(tmp_path, is_real_time=True)
        window = Window(rig, asyncio.get_running_loop())
        async with rig.running():
            await until(lambda: rig.view and rig.view.needle)
            key(pygame.K_q)
            await until(lambda: rig.view.banner == "NO GAS DATA")
            key(pygame.K_q)
            key(pygame.K_RIGHT)
            await until(lambda: rig.view.needle and rig.carrier.position_m[0] > 3.9)
            key(pygame.K_SPACE)
            key(pygame.K_ESCAPE)
            await until(lambda: window.is_closed)
        window.close()

    on_virtual_time(play, speed=2.0)()


def test_ppm_lines_from_a_socket():
    async def play():
        def greet(_, writer):
            writer.write(b"\n7.5 ppm\n")
            writer.close()

        async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
            port = f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            decoder = GasLineDecoder(GasSensor(kind="lines", unit="ppm"), "methane")
            samples = listen(lambda: wires.open_port(port, 0), LineParser(decoder.decode), 5.0)
            assert (await anext(samples)).value == 7.5
            with pytest.raises(OSError, match="closed"):
                await anext(samples)

    asyncio.run(play())


def test_a_bus_that_blocks_times_out_and_then_recovers(monkeypatch):
    released = threading.Event()

    class HeldBus:
        def __init__(self, number):
            pass

        def i2c_rdwr(self, write, read):
            released.wait()
            memmove(read.buf, bytes([write.addr, *write]), 2)

    async def play():
        bus = wires.LinuxBus(1, ThreadWorker)
        with pytest.raises(TimeoutError):
            await bus.transfer(0x4D, b"\x48", 2)
        released.set()
        assert await bus.transfer(0x4D, b"\x28", 2) == b"\x4d\x28"

    monkeypatch.setattr(wires, "SMBus", HeldBus)
    asyncio.run(play())


@pytest.mark.parametrize(
    ("bits", "stride", "red"), [(16, 640, b"\x00\xc8"), (16, 704, b"\x00\xc8"), (32, 1280, b"\0\0\xc8")]
)
def test_frames_reach_the_framebuffer(tmp_path, bits, stride, red):
    facts = tmp_path / "sys/fb1"
    facts.mkdir(parents=True)
    (facts / "bits_per_pixel").write_text(f"{bits}\n")
    (facts / "stride").write_text(f"{stride}\n")
    (tmp_path / "fb1").write_bytes(bytes(stride * 240))
    Lcd(tmp_path / "fb1", tmp_path / "sys").show(View(Page.NEEDLE, "HIGH GAS", Urgency.GAS))
    pixels = (tmp_path / "fb1").read_bytes()
    assert pixels[31 * stride :].startswith(red)  # The banner's last row, and then the white below it.
    assert pixels[32 * stride :].startswith(b"\xff\xff")


def test_run_alarms_and_feeds_the_watchdog_while_the_estimator_hangs(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        name = f"plumefinder-test-{os.getpid()}"
        systemd.bind(f"\0{name}")
        systemd.settimeout(30)
        with RunningUnit(tmp_path, 20_000.0, NOTIFY_SOCKET=f"@{name}", HANG="1") as unit:
            assert [systemd.recv(99) for _ in range(40)] == [b"READY=1\n"] + [b"WATCHDOG=1\n"] * 39
            assert unit.next_alarm_s(unit.sent[-1][0])


def test_the_unit_starts_without_loading_numba():
    code = "import sys, plumefinder.unit.board; print('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stdout.endswith(b"False\n")


def test_a_killed_units_log_opens(tmp_path):
    assert kill_row(3, 0, tmp_path)["logs_whole"] == 3


@pytest.mark.parametrize(
    ("fault", "failed"),
    [
        (None, []),
        (Fault.GAS_CABLE, ["Gas sensor"]),
        (Fault.NO_FIX, ["GPS"]),
        (Fault.STUCK_BUS, ["Compass", "Battery gauge"]),
    ],
)
@on_virtual_time
async def test_doctor_names_what_is_wrong(tmp_path, fault, failed):
    rig = lab_rig(tmp_path, anemometer="windsonic", stands=True)
    rig.faults |= {fault}
    rig.pins.reset()
    devices = asyncio.create_task(rig.run_devices())
    checks = await examine(rig.world.config, None, rig.wiring)
    devices.cancel()
    assert [check.name for check in checks if not check.passed] == [*failed, "Compass calibration"]
    assert all(check.remedy for check in checks if not check.passed)


def test_a_broken_config_keeps_its_sound_tables(tmp_path):
    (tmp_path / "unit.toml").write_text('[wind]\nfrom_deg = 2,5\n[gas_sensor]\nport = "/dev/ttyAMA0"\n')
    config, problem = salvage_config(tmp_path / "unit.toml")
    assert (config.gas_sensor.port, "line 2" in problem) == ("/dev/ttyAMA0", True)


@pytest.mark.parametrize(
    ("text", "gas"), [('gas = "propane"\nestimater = "x"', "propane"), ("gas = propane", "pentane")]
)
def test_a_typo_never_makes_the_alarms_less_sensitive(tmp_path, text, gas):
    (tmp_path / "unit.toml").write_text(text)
    assert salvage_config(tmp_path / "unit.toml")[0].gas == gas


@pytest.mark.parametrize(
    ("text", "unit", "lel_scale"),
    [
        ('unit = "%LEL"', "percent_lel", "iso"),
        ('units = "percent_lel"', "percent_lel", "iso"),
        ('lel_scale = "IEC"', "ppm", "iec"),
        ("period_s = 0  # Not %LEL\n[alarms]\nlow_percent_lel = 5", "ppm", "iso"),
    ],
)
def test_typo_in_sensor_unit_keeps_the_more_sensitive_scale(tmp_path, text, unit, lel_scale):
    (tmp_path / "unit.toml").write_text(f'[gas_sensor]\nkind = "lines"\n{text}')
    hardware = with_defaults(salvage_config(tmp_path / "unit.toml")[0]).gas_sensor
    assert (hardware.unit, hardware.lel_scale) == (unit, lel_scale)


@pytest.mark.parametrize(
    ("labels", "expected_chip"),
    [
        ({0: "pinctrl-bcm2711", 1: "raspberrypi-exp-gpio"}, 0),
        ({0: "gpio-brcmstb@107d508500", 4: "pinctrl-rp1"}, 4),
        ({0: "gpio-brcmstb@107d508500", 4: "gpio-brcmstb@107d517c00", 15: "pinctrl-rp1"}, 15),
        ({0: "INT34C5:00"}, None),
    ],
)
def test_pin_factory_opens_the_chip_of_the_header(tmp_path, monkeypatch, labels, expected_chip):
    open_chips = set()
    lgpio = SimpleNamespace(
        gpiochip_open=lambda chip: open_chips.add(chip) or chip,
        gpiochip_close=open_chips.remove,
        gpio_get_chip_info=lambda chip: [0, 54, f"gpiochip{chip}", labels[chip]],
    )
    for chip in labels:
        (tmp_path / f"gpiochip{chip}").touch()
    monkeypatch.setattr(panel, "DEVICE_DIRECTORY", tmp_path)
    monkeypatch.setitem(sys.modules, "lgpio", lgpio)
    monkeypatch.setitem(sys.modules, "gpiozero.pins.lgpio", SimpleNamespace(LGPIOFactory=SimpleNamespace))
    if expected_chip is None:
        with pytest.raises(OSError, match="no GPIO chip"):
            panel.pin_factory("lgpio")
    else:
        assert panel.pin_factory("lgpio").chip == expected_chip
    assert not open_chips


def test_default_gas_port_is_the_header_uart_of_a_pi_5():
    shipped = salvage_config(ROOT / "firmware_config/unit.toml")[0]
    assert Config().gas_sensor.port == shipped.gas_sensor.port == "/dev/ttyAMA0"


@on_virtual_time
async def test_doctor_says_that_serial0_is_the_debug_header_of_a_pi_5(tmp_path):
    rig = lab_rig(tmp_path, gas_sensor={"port": "/dev/serial0"})
    rig.gas_cable.plug(False)
    rig.pins.reset()
    checks = {check.name: check for check in await examine(rig.world.config, None, rig.wiring)}
    assert "/dev/ttyAMA0" in checks["Gas sensor"].remedy


@on_virtual_time
async def test_doctor_needs_no_gps_on_a_unit_with_a_fixed_position(tmp_path):
    rig = lab_rig(tmp_path, team={"position": [45.0, 7.0]})
    rig.pins.reset()
    checks = {check.name: check for check in await examine(rig.world.config, None, rig.wiring)}
    assert (checks["GPS"].passed, checks["GPS"].finding) == (True, "fix at 45.00000, 7.00000")


def test_the_pin_map_is_the_documented_one_and_has_no_conflict():
    rows = re.findall(r"^\| (.+) \| ([\d, ]+) \|$", (ROOT / "docs/building.md").read_text(), re.MULTILINE)
    documented = [int(pin) for _, pins in rows for pin in pins.split(",")]
    named = {use.strip("`"): int(pins) for use, pins in rows if use.startswith("`")}
    assert named == Pins().model_dump(exclude={"factory"})
    assert sorted(documented) == sorted({*RESERVED_PINS, *named.values()} - {0, 1})
    with pytest.raises(ValueError, match="the LCD"):
        Config(pins={"buzzer": 24})


def test_systemd_accepts_the_service(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    text = (
        (ROOT / "systemd/plumefinder.service").read_text().replace("/opt/plumefinder/bin/plumefinder", sys.executable)
    )

    def verify(content):
        (tmp_path / "plumefinder.service").write_text(content)
        command = ["systemd-analyze", "verify", "--recursive-errors=no", tmp_path / "plumefinder.service"]
        return subprocess.run(command, capture_output=True).returncode

    assert (verify(text), verify(text.replace("WatchdogSec", "WatchdogSek"))) == (0, 1)


def test_the_installer_can_run_twice_and_makes_each_unit_its_own_key(tmp_path):
    def install(root):
        subprocess.run([ROOT / "tools/install.sh", "--files-only", root, "--hotspot"], check=True, capture_output=True)
        return {str(path.relative_to(root)): path.read_text() for path in root.rglob("*") if path.is_file()}

    for name in "ab":
        (tmp_path / name / "boot/firmware").mkdir(parents=True)
        (tmp_path / name / "boot/firmware/config.txt").write_text("[cm4]\notg_mode=1\n")
        (tmp_path / name / "boot/firmware/cmdline.txt").write_text("console=serial0,115200 console=tty1 rootwait\n")
    first = install(tmp_path / "a")
    (tmp_path / "a/etc/plumefinder/unit.toml").write_text("# mine")
    assert install(tmp_path / "a") == first | {"etc/plumefinder/unit.toml": "# mine"}
    assert first["boot/firmware/cmdline.txt"] == "console=tty1 rootwait fbcon=map:9\n"
    profile = "etc/NetworkManager/system-connections/plumefinder-hotspot.nmconnection"
    assert first[profile] != install(tmp_path / "b")[profile]
    assert (tmp_path / "a" / profile).stat().st_mode & 0o077 == 0
    for_units = [path for path in (ROOT / "firmware_config").iterdir() if path.stem != "mosquitto"]
    shipped = [path for path in for_units if path.suffix != ".toml"]
    assert all(any(text.startswith(path.read_text()) for text in first.values()) for path in shipped)
