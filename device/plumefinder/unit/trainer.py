"""Training by the buttons: clean air, and then a waved source (Myrick and Baker 2011, section 2.2)."""

import asyncio
import math
from collections.abc import Callable
from enum import Enum

import numpy as np

from plumefinder.drivers.workers import Worker
from plumefinder.model.errors import InputError
from plumefinder.signals.training import Recording, Training, train

RECORDED_S = 40.0


class Step(Enum):
    IDLE = ""
    BACKGROUND = "Keep it in clean air: {left_s} s"
    READY = "Hold the source just upwind, and press Wave"
    WAVING = "Wave the source past every 2 s: {left_s} s"
    LEARNING = "Learning"
    PUT_AWAY = "{outcome} Cap source, press Search"  # Its odour must never pass for the plume's.


class Trainer:
    def __init__(
        self, worker: Worker, clock: Callable[[], float], on_end: Callable[[Training | None, str], None]
    ) -> None:
        self._worker, self._clock, self._on_end = worker, clock, on_end
        self.step, self._since_s, self._outcome = Step.IDLE, 0.0, ""
        self._blocks: dict[Step, list[Recording]] = {}
        self._learning: asyncio.Task[None] | None = None

    @property
    def prompt(self) -> str:
        left_s = max(math.ceil(self._since_s + RECORDED_S - self._clock()), 0)
        return self.step.value.format(left_s=left_s, outcome=self._outcome)

    @property
    def is_under_way(self) -> bool:
        return self.step not in (Step.IDLE, Step.PUT_AWAY)

    def go_to(self, step: Step) -> None:
        self.step, self._since_s = step, self._clock()
        if step in (Step.BACKGROUND, Step.WAVING):
            self._blocks[step] = []

    def take(self, block: Recording) -> None:
        if self.step not in (Step.BACKGROUND, Step.WAVING):
            return
        self._blocks[self.step].append(block)
        if self._clock() - self._since_s < RECORDED_S:
            return
        if self.step is Step.BACKGROUND:
            self.go_to(Step.READY)
        else:
            self.go_to(Step.LEARNING)
            self._learning = asyncio.create_task(self._learn())

    def abandon(self, why: str) -> None:
        if self.is_under_way:
            if self._learning:
                self._learning.cancel()
            self._end(None, f"Not trained: {why}.")

    async def _learn(self) -> None:
        background, waved = (_joined(self._blocks[step]) for step in (Step.BACKGROUND, Step.WAVING))
        try:
            training = await self._worker.run(lambda: train(background, waved))
        except Exception as error:  # The alarms must outlive it.
            self._end(None, str(error) if isinstance(error, InputError) else f"Not trained: {type(error).__name__}.")
        else:
            self._end(training, f"Trained on {training.whiffs} whiffs.")

    def _end(self, training: Training | None, outcome: str) -> None:
        self._outcome, self._blocks, self._learning = outcome, {}, None
        self.go_to(Step.PUT_AWAY)
        self._on_end(training, outcome)


def _joined(blocks: list[Recording]) -> Recording:
    return Recording(np.concatenate([one.times_s for one in blocks]), np.vstack([one.volts for one in blocks]))
