"""The outcome of training, as users store it."""

from typing import Annotated, Literal

from pydantic import Field

from plumefinder.model.tables import Number, Table, within
from plumefinder.signals.matched_filter import MATCHED, SPAN

MAX_CHANNELS = 16


class Response(Table):
    """One channel's mean response. The lists have a value each 20 ms."""

    shape_v: Annotated[tuple[Annotated[Number, within(-1e12, 1e12)], ...], Field(min_length=SPAN, max_length=SPAN)]
    # How far each part of the whitened shape stands above the noise left in the mean.
    trust: Annotated[tuple[Annotated[Number, within(0, 1)], ...], Field(min_length=MATCHED, max_length=MATCHED)]
    peak_v: Number  # Band-passed. Its sign is the polarity.
    size: Annotated[Number, within(0, 1e18)]  # Of a typical whiff, in standard deviations of the noise.


class Training(Table):
    version: Literal[1] = 1
    whiffs: int
    # None for a channel that did not respond.
    responses: Annotated[tuple[Response | None, ...], Field(min_length=1, max_length=MAX_CHANNELS)]
    # The highest scores that clean air gave, and in how long.
    background_peaks: tuple[Annotated[Number, within(0, 1e6)], ...] = ()
    background_s: Annotated[Number, within(0, 1e9)] = 0.0
