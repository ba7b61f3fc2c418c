"""Copies frames into a Linux framebuffer."""

import mmap
from pathlib import Path

import numpy as np
import pygame

from plumefinder.screen.pages import SIZE_PX, draw
from plumefinder.screen.view import View

SYSFS = Path("/sys/class/graphics")
MASKS = {16: (0xF800, 0x07E0, 0x001F, 0), 32: (0xFF0000, 0x00FF00, 0x0000FF, 0)}


class Lcd:
    """Opens its device when first shown a frame, and tries again on each one until that works."""

    def __init__(self, device: Path | None, sysfs: Path = SYSFS) -> None:
        self._device, self._sysfs = device, sysfs
        self._canvas = pygame.Surface(SIZE_PX, depth=32)
        self._target: tuple[pygame.Surface, np.ndarray] | None = None
        self._shown: View | None = None

    def show(self, view: View) -> None:
        if view == self._shown:
            return  # An SPI panel spends 38 ms on every frame that is touched.
        panel, rows = self._target = self._target or self._open()
        draw(self._canvas, view)
        panel.blit(self._canvas, (0, 0))
        rows[:] = np.frombuffer(panel.get_buffer().raw, np.uint8).reshape(len(rows), -1)[:, : rows.shape[1]]
        self._shown = view

    def _open(self) -> tuple[pygame.Surface, np.ndarray]:
        width_px, height_px = SIZE_PX
        device = self._device or self._find()
        facts = self._sysfs / device.resolve().name
        bits, stride = 16, 2 * width_px  # Of a plain file, which stands in for the LCD on a desktop.
        if facts.is_dir():
            bits, stride = (int((facts / name).read_text()) for name in ("bits_per_pixel", "stride"))
        if bits not in MASKS or stride < width_px * bits // 8:
            raise OSError(f"{device} has {bits} bits a pixel and {stride} bytes a row, which does not fit")
        with device.open("r+b") as file:
            memory = mmap.mmap(file.fileno(), stride * height_px)
        rows = np.frombuffer(memory, np.uint8).reshape(height_px, stride)[:, : width_px * bits // 8]
        return pygame.Surface(SIZE_PX, 0, bits, MASKS[bits]), rows

    def _find(self) -> Path:
        """Its number depends on whether HDMI is plugged in, so it is known by its size."""
        for size in sorted(self._sysfs.glob("fb*/virtual_size")):
            if size.read_text().strip() == "{},{}".format(*SIZE_PX):
                return Path("/dev", size.parent.name)
        raise OSError("no 320 × 240 framebuffer")
