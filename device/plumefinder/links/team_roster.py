"""Who is in the team, by each unit's newest status. A late or replayed one never passes for news."""

import math
from collections import deque
from dataclasses import dataclass, field

from plumefinder.links.team_gate import MOST_UNITS, Drop
from plumefinder.links.team_wire import Place, Status

CLOCKS_AGREE_WITHIN_S = 1.5
LEFT_OVER_AFTER_S = 3600.0  # What a broker has retained for longer than this is from another mission.
RESTARTS_IN_S = 2.0  # At the least.
MOST_MEMBERS = 2 * MOST_UNITS


@dataclass(slots=True)
class Member:
    status: Status
    heard_s: float  # On the receiver's own steady clock.
    is_live: bool  # False while all that is known is what the broker or the store had kept.
    place: Place | None = None  # The last one known, which may be from before it restarted.
    placed_s: float = -math.inf  # The latest that this can have been, on the receiver's clock.
    dated_s: float = -math.inf  # The UTC of its last status that had one.
    past_streams: deque[str] = field(default_factory=lambda: deque(maxlen=32))

    def place_age_s(self, now_s: float, utc_s: float | None) -> float:
        """The worse of two measures: UTC shows a message that came late, the own clock one that was dated ahead."""
        if self.place is None or utc_s is None or self.place.utc_s > utc_s + CLOCKS_AGREE_WITHIN_S:
            return math.inf
        return max(now_s - self.placed_s, utc_s - self.place.utc_s)

    def is_present(self, utc_s: float | None) -> bool:
        """Until it says goodbye."""
        then_s = self.status.utc_s
        is_left_over = not self.is_live and (then_s is None or (utc_s or then_s) - then_s > LEFT_OVER_AFTER_S)
        return not self.status.is_leaving and not is_left_over

    def is_followed_by(self, status: Status, now_s: float, utc_s: float | None) -> bool:
        if status.stream == self.status.stream:
            return status.number > self.status.number
        is_new = status.stream not in self.past_streams
        if status.utc_s is None:
            return is_new and (now_s - self.heard_s >= RESTARTS_IN_S or not self.is_live)
        # One status that was dated years ahead must not shut the unit out for good.
        is_ahead = utc_s is not None and self.dated_s > utc_s + CLOCKS_AGREE_WITHIN_S
        return status.utc_s > self.dated_s or (is_ahead and is_new)


class Roster:
    def __init__(self) -> None:
        self.members: dict[str, Member] = {}

    def take(self, name: str, status: Status, now_s: float, utc_s: float | None, is_live: bool) -> Drop | None:
        """Why the status was not taken, if it was not."""
        member = self.members.get(name)
        if member is None:
            if len(self.members) >= MOST_MEMBERS:
                self.members = {name: kept for name, kept in self.members.items() if kept.is_present(utc_s)}
            if len(self.members) >= MOST_MEMBERS:
                return Drop.TOO_MANY_UNITS
            member = self.members[name] = Member(status, now_s, is_live)
        elif not member.is_followed_by(status, now_s, utc_s):
            return Drop.REPLAYED
        if status.stream != member.status.stream:
            member.past_streams.append(member.status.stream)
        member.status, member.heard_s = status, now_s
        member.is_live |= is_live
        member.dated_s = member.dated_s if status.utc_s is None else status.utc_s
        if status.place and status.utc_s is not None and status.place != member.place:
            member.place, member.placed_s = status.place, now_s - max(status.utc_s - status.place.utc_s, 0.0)
        return None
