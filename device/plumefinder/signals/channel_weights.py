"""How much each antenna counts, and with which sign, as its responses change."""

import numpy as np

from plumefinder.model.arrays import Flags, Floats
from plumefinder.signals.trained import Training

REMEMBERED_HITS, FEWEST_HITS = 10, 5
FADED_SHARE, SILENT_SHARE, SILENT_SIZE = 0.4, 0.2, 1.0
PLAIN_SIZE, LARGEST_COUNTED, PLAIN_SPELLS = 5.5, 8.0, 2  # Gaussian noise never reaches the first.
SKEW_KEPT = 0.998


class ChannelWeights:
    def __init__(self, channels: int, training: Training | None) -> None:
        self._is_trained = training is not None
        sizes = [each.size if each else 0.0 for each in training.responses] if training else [PLAIN_SIZE] * channels
        self._is_known: Flags = np.array(sizes) > 0.0
        self._evidence: Floats = np.minimum(sizes, LARGEST_COUNTED)
        self._hits, self._sizes, self._best_sizes, self._skews, self._plain_spells = np.zeros((5, channels))

    @property
    def weights(self) -> Floats:
        return np.maximum(self._evidence, 0.1)

    @property
    def signs(self) -> Floats:
        """Against the matched shape. Untrained, a channel's polarity is the side that its score is skewed to."""
        return np.where(self._skews < 0.0, -1.0, 1.0)

    def oriented(self, evidence: Floats) -> Floats:
        """The sign for each of [channel, sample]. Until the skew can be known, a plain response of either counts."""
        if self._is_trained:
            return self.signs[:, None]
        is_open = (self._plain_spells < PLAIN_SPELLS)[:, None] & (np.abs(evidence) > PLAIN_SIZE)
        return np.where(is_open, np.sign(evidence), self.signs[:, None])

    def watch(self, evidence: Floats) -> None:
        """Take a spell of [channel, sample], as matched."""
        if not self._is_trained and evidence.size:
            counted = np.clip(evidence, -LARGEST_COUNTED, LARGEST_COUNTED)
            self._skews = SKEW_KEPT * self._skews + np.sum(counted * counted * counted, axis=1)
            self._plain_spells += np.abs(evidence).max(axis=1) > PLAIN_SIZE

    def learn(self, sizes: Floats, evidence: Floats, is_live: Flags) -> None:
        """Take each channel's part in one clear hit."""
        self._hits += is_live
        self._evidence += is_live * (np.minimum(evidence, LARGEST_COUNTED) - self._evidence) / REMEMBERED_HITS
        self._sizes += is_live * (sizes - self._sizes) / np.clip(self._hits, 1, REMEMBERED_HITS)
        self._best_sizes = np.maximum(self._best_sizes, self._sizes * (self._hits >= FEWEST_HITS))

    @property
    def is_fading(self) -> Flags:
        return (self._hits >= FEWEST_HITS) & (self._sizes < FADED_SHARE * self._best_sizes)

    @property
    def is_silent(self) -> Flags:
        """It showed nothing in training, or shows nothing when the others do."""
        is_left_out = (self._hits >= REMEMBERED_HITS) & (self._sizes < SILENT_SHARE * self._sizes.max())
        return ~self._is_known | (is_left_out & (self._sizes < SILENT_SIZE))
