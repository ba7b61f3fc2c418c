"""Whole shifts of the real unit through the emulator's wires, on virtual time, with everything going wrong."""

import asyncio
import json
import mmap
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np

from plumefinder.bench.shift_audit import audit
from plumefinder.bench.shift_troubles import drawn_troubles, fiddle, power_cycle_after_restart_in_gas
from plumefinder.bench.shift_watch import Watch
from plumefinder.bench.tables import Findings, Row
from plumefinder.emulator.clock import PacedLoop
from plumefinder.emulator.fittings import AnemometerName, SensorName, fitted
from plumefinder.emulator.rig import Rig
from plumefinder.emulator.scenarios import SCENARIOS
from plumefinder.emulator.walker import acknowledge_alarms
from plumefinder.estimators.protocol import Progress
from plumefinder.mission.warming import warm_up
from plumefinder.model.atomic_file import write_atomic
from plumefinder.model.errors import InputError

# Scenario, sensor, its period and anemometer. Seeds take them in turn.
KITS: tuple[tuple[str, SensorName, float, AnemometerName], ...] = (
    ("main_break", "catalogue", 2.0, "none"),
    ("catalogue", "catalogue", 2.0, "none"),
    ("no_leak", "catalogue", 2.0, "windsonic"),
    ("yard", "fast", 0.25, "none"),
    ("catalogue", "catalogue", 2.0, "trisonica"),
    ("leak_stops", "lines", 1.0, "none"),
    ("main_break", "catalogue", 2.0, "none"),
    ("no_leak", "catalogue", 2.0, "none"),
    ("main_break", "catalogue", 2.0, "nmea"),
    ("catalogue", "catalogue", 2.0, "none"),
)
MIDNIGHTS = ((2027, 1, 1), (2028, 2, 29), (2028, 3, 1), (2027, 7, 15))
GNSS_PERIOD_S = 1.0  # A receiver's usual pace.
SCANT_BYTES_PER_S = 10  # Of the shift. With so little memory for the log, a full disk must lose readings.
PARTS = 12
MEMORY_FILE = Path("/proc/self/statm")
LIMITS = {
    "crashes": 0,
    "missed_alarms": 0,
    "untold_faults": 0,
    "lost_silently": 0,
    "wrong_dates": 0,
    "stalls": 0,
    "memory_growth_mb": 30.0,  # A full disk's 20 MB, and the readings kept for a restart.
    "cost_growth": 2.0,
}


def shift_findings(seeds: Sequence[int], hours: float, jobs: int, to: Path | None, progress: Progress) -> Findings:
    if not MEMORY_FILE.exists():
        raise InputError(f"bench shift reads its memory from {MEMORY_FILE}, which is missing. Run it on Linux.")
    rows = []
    # A process each: memory that an earlier run had freed would hide growth.
    with ProcessPoolExecutor(jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
        for row in pool.map(partial(run_shift, hours=hours), seeds):
            rows.append(row)
            if to:
                write_atomic(to, (to.read_bytes() if to.is_file() else b"") + f"{json.dumps(row)}\n".encode())
            progress(len(rows) / len(seeds))
    worst = {
        name: max(row[name] for row in rows)
        for name in (*LIMITS, "slowest_recovery_s", "peak_mb", "longest_refit_cpu_s")
    }
    totals = {name: sum(row[name] for row in rows) for name in ("samples", "alarms_due", "lost_and_told")}
    runs = [{name: value for name, value in row.items() if not isinstance(value, list)} for row in rows]
    passed = sum(not row["failed"] for row in rows)
    return Findings({"runs": runs, "all": [{"runs": len(rows), "passed": passed, **totals}], "worst": [worst]})


def run_shift(seed: int, hours: float, tamper: Callable[[Rig], None] = lambda rig: None) -> Row:
    """`failed` names each limit that was passed. `tamper` may break the unit, to show that it would be caught."""
    with tempfile.TemporaryDirectory() as name, asyncio.Runner(loop_factory=PacedLoop) as runner:
        row = runner.run(_work(seed, 3600 * hours, Path(name), tamper))
    return row | {"failed": " ".join(name for name, limit in LIMITS.items() if row[name] > limit)}


async def _work(seed: int, span_s: float, folder: Path, tamper: Callable[[Rig], None]) -> Row:
    scenario, sensor, period_s, anemometer = KITS[seed % len(KITS)]
    world_rng, rng = np.random.default_rng(seed).spawn(2)
    world = fitted(replace(SCENARIOS[scenario](world_rng), reading_period_s=period_s), sensor, anemometer)
    warm_up(world.config)  # Loading the kernels would make the first part look dear.
    rig = Rig(world, world_rng, folder, seed, is_watched=False)
    midnight = datetime(*MIDNIGHTS[rng.integers(len(MIDNIGHTS))], tzinfo=UTC)
    rig.utc = start_utc = midnight - timedelta(seconds=round(rng.uniform(0.1, 0.9) * span_s))
    rig.gnss_period_s, logs = GNSS_PERIOD_S, rig.unit.instrument.storage.logs
    keeps_its_search, is_memory_scant = seed % 3 == 0, seed % 4 == 1  # A restart would hide what a search piles up.
    if is_memory_scant:
        logs.most_waiting_bytes = round(SCANT_BYTES_PER_S * span_s)
    tamper(rig)
    troubles, loop = drawn_troubles(rig, rng, span_s, keeps_its_search), asyncio.get_running_loop()
    for trouble in troubles:
        loop.call_at(trouble.from_s, trouble.begin)
        loop.call_at(trouble.until_s, trouble.end)

    cpu_s, memory_mb = list[float](), list[float]()
    with (folder / "sent").open("wb") as sent:
        watch = Watch(rig, troubles, sent, folder / "lcd")
        try:
            async with rig.running() as unit, asyncio.TaskGroup() as group:
                jobs = (watch.keep_glancing(), acknowledge_alarms(rig), fiddle(rig, rng, span_s, keeps_its_search))
                tasks = [group.create_task(job) for job in (*jobs, power_cycle_after_restart_in_gas(rig))]
                for _ in range(PARTS):
                    start_s = time.process_time()
                    await asyncio.sleep(span_s / PARTS)
                    cpu_s.append(time.process_time() - start_s)
                    memory_mb.append(_resident_mb())
                if unit.done():
                    watch.crashes.add("the unit stopped")
                for task in tasks:
                    task.cancel()
        except Exception as error:  # Whatever it was, it is a finding, and the other runs go on.
            watch.crashes.add("".join(traceback.format_exception(error)))
            logs.finish()
            for log in logs.unsaved():
                log.save()
    sent_values = np.fromfile(folder / "sent").reshape(-1, 2)
    (first_mb, last_mb), (first_s, last_s) = _ends(memory_mb), _ends(cpu_s)
    return {
        "seed": seed,
        "kit": f"{scenario}, {sensor}, {anemometer}",
        "hours": round(loop.time() / 3600, 2),
        "troubles": len(troubles),
        "logs": logs.number,
        "crashes": len(watch.crashes),
        **{name: watch.counts[name] for name in ("alarms_due", "missed_alarms", "untold_faults", "stalls")},
        **audit(logs.path().parent, sent_values, world.config.gas_sensor, start_utc, watch.told_of_loss_s),
        "slowest_recovery_s": watch.slowest_recovery_s,
        "peak_mb": max(memory_mb, default=0.0),
        "memory_growth_mb": last_mb - first_mb,
        "cpu_s_per_h": sum(cpu_s) / (loop.time() / 3600),
        "cost_growth": last_s / first_s,
        "longest_refit_cpu_s": watch.longest_cpu_s,
        "crashed_with": sorted(watch.crashes),
        "parts_cpu_s": [round(part_s, 2) for part_s in cpu_s],
        "parts_mb": [round(part_mb, 1) for part_mb in memory_mb],
    }


def _ends(parts: list[float]) -> tuple[float, float]:
    """The medians of the first and the last quarter. A run that crashed at once has neither."""
    return (median(parts[: PARTS // 4]), median(parts[-PARTS // 4 :])) if parts else (1.0, 1.0)


def _resident_mb() -> float:
    return int(MEMORY_FILE.read_text().split()[1]) * mmap.PAGESIZE / 1e6
