"""The real `run` command in a process of its own, fed through pseudo-terminals, with its buzzer's pin watched."""

import os
import select
import subprocess
import sys
import threading
import time
import tty
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from plumefinder.emulator.serial_devices import gnss_epoch
from plumefinder.model.frame import Origin

PERIOD_S = 0.2
ORIGIN = Origin(45.0, 7.0)

# The monotonic clock is shared between processes, so the child reports when the alarm's tone starts.
CHILD = """
import os, sys, time
from gpiozero.pins.mock import MockPWMPin
from plumefinder.cli.main import main

set_state = MockPWMPin._set_state
def watch(pin, value):
    set_state(pin, value)
    if value == 0.5 and pin.frequency >= 2700:
        os.write(1, b"%f\\n" % time.monotonic())
MockPWMPin._set_state = watch
if os.environ.get("HANG"):
    from plumefinder.unit.searcher import Searcher
    Searcher._consume = lambda *_: sum(step for step in iter(lambda: 1, 0))
main(["run", "--config", sys.argv[1]])
"""
CONFIG = """
[sensor]
noise_ppm = 5.0
[wind]
from_deg = 270.0
[gas_sensor]
kind = "lines"
port = "{gas}"
period_s = 0.2
[gnss]
port = "{gnss}"
[compass]
kind = "none"
[battery]
kind = "none"
[pins]
factory = "mock"
[board]
framebuffer = "{folder}/lcd"
storage = "{folder}"
"""


class RunningUnit:
    """Sends a fix and `ppm` five times a second while it walks to and fro. Each line sent is in `sent`."""

    def __init__(self, folder: Path, ppm: float = 2.0, **environment: str) -> None:
        self.ppm = ppm
        self.sent: list[tuple[float, float]] = []
        (self._gas, gas_end), (self._gnss, gnss_end) = os.openpty(), os.openpty()
        self._handles = (self._gas, self._gnss, gas_end, gnss_end)
        for handle in self._handles:
            tty.setraw(handle)
            os.set_blocking(handle, False)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "lcd").write_bytes(bytes(320 * 240 * 2))
        config = folder / "unit.toml"
        config.write_text(CONFIG.format(gas=os.ttyname(gas_end), gnss=os.ttyname(gnss_end), folder=folder))
        self._stopping = threading.Event()
        self._feeder = threading.Thread(target=self._feed)
        self.started_s = time.monotonic()
        command = [sys.executable, "-c", CHILD, str(config)]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | environment, bufsize=0
        )
        self._feeder.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()
        self._stopping.set()
        self._feeder.join()
        for handle in self._handles:
            os.close(handle)

    def next_alarm_s(self, after_s: float, patience_s: float = 20.0) -> float:
        pipe = self.process.stdout
        while pipe and select.select([pipe], [], [], patience_s)[0] and (line := pipe.readline()):
            if float(line) > after_s:
                return float(line)
        raise TimeoutError("the unit sounded no alarm")

    def cpu_s(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_memory_mb(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1.024 / 1000

    def _feed(self) -> None:
        while not self._stopping.wait(self.started_s + (len(self.sent) + 1) * PERIOD_S - time.monotonic()):
            count = len(self.sent)
            walked_m = count * PERIOD_S
            place = ORIGIN.to_degrees(-walked_m / 8 % 40, abs(walked_m % 60 - 30))
            os.write(self._gnss, gnss_epoch(datetime.now(UTC), place, (0.0, 1.0)))
            ppm = self.ppm + count / 1000  # No two alike, so that each can be found in the log.
            self.sent.append((time.monotonic(), round(ppm, 3)))
            os.write(self._gas, f"{ppm:.3f}\n".encode())
