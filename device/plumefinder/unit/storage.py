"""What the unit keeps on disk: its logs, and the little that must outlive a restart."""

import asyncio
import math
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from plumefinder.drivers.compass import Calibration
from plumefinder.drivers.workers import Worker
from plumefinder.model.atomic_file import sync_directory, write_atomic
from plumefinder.unit.logbook import Logbook

SAVE_EVERY_S = 0.25
SLOW_DISK_S = 2.0
SECTOR_BYTES = 512
SUMMARY_BYTES_PER_SAVE = 1_000_000  # A long log's whole index would delay the open log's sync by seconds.


class Memory(BaseModel, frozen=True):
    version: Literal[1] = 1
    latched: tuple[Literal["HIGH", "OVER_RANGE"], ...] = ()
    is_bumping: bool = False
    bump_test: str = "none recorded"
    compass: Calibration | None = None
    open_search: int | None = None  # The number of the log of a search that was not ended on purpose.


def read_memory(folder: Path) -> Memory:
    try:
        return Memory.model_validate_json((folder / "memory.json").read_bytes())
    except ValidationError:
        return Memory(latched=("HIGH",))  # It may have held a latch, so someone must acknowledge one.
    except OSError:
        return Memory()


class Storage:
    def __init__(self, folder: Path, worker: Worker) -> None:
        self.folder, self._worker = folder, worker
        self._wake = asyncio.Event()
        self._error: str | None = None
        self._saving_since_s: float | None = None
        self._saved: Memory | None = None
        self._unsaved_files: dict[str, bytes | None] = {}
        self.memory = read_memory(folder)
        self.logs = Logbook(folder / "logs", lambda: self.problem is not None)

    def remember(self, **changes: object) -> None:
        if any(getattr(self.memory, name) != value for name, value in changes.items()):
            self.memory = self.memory.model_copy(update=changes)
            self._wake.set()

    def keep_file(self, name: str, data: bytes | None) -> None:
        """For what is too large for the memory. None deletes it."""
        self._unsaved_files[name] = data
        self._wake.set()

    @property
    def problem(self) -> str | None:
        since_s = self._saving_since_s
        if since_s is not None and asyncio.get_running_loop().time() - since_s > SLOW_DISK_S:
            return "not answering"
        return self._error

    async def keep_saving(self) -> None:
        while True:
            self._wake.clear()
            await self._save(SUMMARY_BYTES_PER_SAVE)
            with suppress(TimeoutError):
                async with asyncio.timeout(SAVE_EVERY_S):
                    await self._wake.wait()

    async def close(self) -> None:
        self.logs.finish()
        with suppress(TimeoutError):
            async with asyncio.timeout(2 * SLOW_DISK_S):
                await self._save(math.inf)

    async def _save(self, max_summary_bytes: float) -> None:
        self._saving_since_s, memory = asyncio.get_running_loop().time(), self.memory
        errors = []
        if memory is not self._saved:
            errors.append(await self._try(lambda: self._write(memory)))
            self._saved = None if errors[-1] else memory
        for name, data in list(self._unsaved_files.items()):
            errors.append(await self._try(partial(self._replace, name, data)))
            if not errors[-1] and self._unsaved_files.get(name, b"") is data:
                del self._unsaved_files[name]
        for log in self.logs.unsaved():
            errors.append(await self._try(partial(log.save, max_summary_bytes)))
        self._error, self._saving_since_s = next(filter(None, errors), None), None

    async def _try(self, job: Callable[[], None]) -> str | None:
        try:
            await self._worker.run(job)
        except OSError as error:
            return (error.strerror or "cannot be written").lower()
        return None

    def _replace(self, name: str, data: bytes | None) -> None:
        path = self.folder / name
        if data is None:
            path.unlink(missing_ok=True)
        else:
            write_atomic(path, data)
        sync_directory(self.folder)

    def _write(self, memory: Memory) -> None:
        """One sector, overwritten in place: whole after a power cut, and possible on a full disk."""
        self.folder.mkdir(parents=True, exist_ok=True)
        path, data = self.folder / "memory.json", memory.model_dump_json().encode().ljust(SECTOR_BYTES)
        if not path.exists():
            self._replace(path.name, data)
            return
        with path.open("r+b") as file:
            file.write(data)
            file.truncate()
            file.flush()
            os.fsync(file.fileno())
