"""What to attend to once a leak is located: refining it, watching it for change, or searching for more."""

from plumefinder.estimators.plume.located import LocatedLeak
from plumefinder.estimators.protocol import Errand
from plumefinder.estimators.summary import is_located

# In blocks, of which 120 cross the area's diagonal.
REFINE, WATCH, SEARCH = 80, 40, 300
OVERRUN = 3  # An errand that is not done is given this many times as long.


class Rota:
    def __init__(self) -> None:
        self._watches = 0
        self._start(Errand.SEARCH, None)

    def refine(self, leak: LocatedLeak) -> None:
        self._start(Errand.REFINE, leak)

    def advance(self, blocks: int, leaks: list[LocatedLeak], is_tracking: bool, located_within_m: float) -> None:
        self._spent += blocks
        leak, spent = self.leak, self._spent
        if leak is None:
            suspects = [leak for leak in leaks if leak.suspicion and leak.suspicion.is_stop]
            if suspects and spent > WATCH and not is_tracking:
                self._start(Errand.WATCH, suspects[0])
            elif leaks and spent > SEARCH * (OVERRUN if is_tracking else 1):
                self._watches += 1
                self._start(Errand.WATCH, leaks[self._watches % len(leaks)])
        elif self.errand is Errand.REFINE:
            is_done = spent > REFINE * (1 if is_located(leak.belief(), located_within_m) else OVERRUN)
            if is_done or not leak.is_refining or leak.suspicion:
                self._start(Errand.WATCH, leak)
        elif spent > SEARCH or self._is_confirmed(leak):
            leak.is_refining = False
            self._start(Errand.SEARCH, None)

    def _is_confirmed(self, leak: LocatedLeak) -> bool:
        is_as_known = leak.is_stopped or leak.readings_near - leak.readings_at_last_gas < WATCH / 2
        return is_as_known and not leak.suspicion and leak.readings_near - self._near_at_start > WATCH

    def _start(self, errand: Errand, leak: LocatedLeak | None) -> None:
        self.errand, self.leak = errand, leak
        self._spent, self._near_at_start = 0, leak.readings_near if leak else 0
