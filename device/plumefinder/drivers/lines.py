"""Devices that talk in lines of text."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable
from typing import Protocol

from plumefinder.drivers.samples import DeviceError, Sample
from plumefinder.drivers.wires import Connect

MAX_LINE_BYTES = 512
LINE_END = re.compile(rb"[\r\n]")


class Parser(Protocol):
    def feed(self, data: bytes) -> list[Sample]:
        """Take bytes split anywhere."""


class LineParser:
    """Hands each whole line to a decoder. A port opened mid-line would turn 5123 into 23, so the first is dropped."""

    def __init__(self, decode: Callable[[str], Sample | None], starts_whole: bool = False) -> None:
        self._decode, self._is_whole = decode, starts_whole
        self.buffer = b""

    def feed(self, data: bytes) -> list[Sample]:
        *lines, self.buffer = LINE_END.split(self.buffer + data)
        samples = []
        for line in lines:
            if self._is_whole and len(line) <= MAX_LINE_BYTES and (sample := self._decode(line.decode("latin-1"))):
                samples.append(sample)
            self._is_whole = True
        if len(self.buffer) > MAX_LINE_BYTES:
            self.buffer, self._is_whole = b"", False
        return samples


async def listen(connect: Connect, parser: Parser, patience_s: float) -> AsyncGenerator[Sample]:
    loop = asyncio.get_running_loop()
    async with connect() as stream:
        problem, deadline_s = "no data", loop.time() + patience_s
        while True:
            try:
                async with asyncio.timeout_at(deadline_s):
                    data = await stream.read()
            except TimeoutError:
                raise DeviceError(problem) from None
            problem = "unreadable data"
            for sample in parser.feed(data):
                problem, deadline_s = "no data", loop.time() + patience_s
                yield sample
