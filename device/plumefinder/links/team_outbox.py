"""A unit's latest readings, numbered, for whoever has missed some."""

import secrets
from collections import deque
from itertools import islice, takewhile

from plumefinder.links.team_transport import Packet
from plumefinder.links.team_wire import MOST_SAMPLES, Profile, Readings, Receipt, Sample
from plumefinder.model.team import EVERYONE, STATION

KEPT_READINGS = 30_000  # Two hours at 4 Hz, in about 12 MB.
ANSWERS_AT_ONCE = 2


class Outbox:
    def __init__(self, name: str, kept: int = KEPT_READINGS) -> None:
        self._name, self.stream = name, secrets.token_hex(8)
        self._kept: deque[tuple[Profile, str]] = deque(maxlen=kept)  # As JSON, a sample takes a third of the memory.
        self._wanted: dict[str, int] = {}
        self.count = self.sent = self.stored = 0

    def add(self, profile: Profile, sample: Sample) -> None:
        self._kept.append((profile, sample.model_dump_json(exclude_none=True)))
        self.count += 1

    def take_receipt(self, sender: str, receipt: Receipt) -> None:
        if receipt.stream != self.stream or receipt.count > self.count:
            return
        if sender == STATION:
            self.stored = receipt.count
        if receipt.wants_more:
            self._wanted[sender] = receipt.count

    def due(self) -> list[Packet]:
        """What is new, for everyone, and a few answers to those who asked: the station first, the rest in turn."""
        askers = sorted(self._wanted, key=lambda name: name != STATION)[:ANSWERS_AT_ONCE]
        batches = [(name, self._from(self._wanted.pop(name))) for name in askers]
        if news := self._from(self.sent):
            self.sent = news.end
            batches.append((EVERYONE, news))
        return [Packet(batch.topic(self._name, name), batch.encoded()) for name, batch in batches if batch]

    def _from(self, number: int) -> Readings | None:
        oldest = self.count - len(self._kept)
        first = max(number, oldest)
        if first >= self.count:
            return None
        # Counted from the newest end, which is where nearly every request is.
        behind = self.count - first
        kept = list(islice(reversed(self._kept), max(behind - MOST_SAMPLES, 0), behind))[::-1]
        profile = kept[0][0]
        samples = tuple(Sample.model_validate_json(text) for _, text in takewhile(lambda k: k[0] == profile, kept))
        return Readings(stream=self.stream, first=first, oldest=oldest, profile=profile, samples=samples)
