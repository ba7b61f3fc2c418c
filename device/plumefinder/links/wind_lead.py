"""Undoes the lag of an autopilot's wind estimate.

The Finder ranges a leak by how long ago the wind blew toward the sensor. Wind that is reported late
would bring the leak nearer by the lag times the wind's speed.
"""

import math

from plumefinder.drivers.samples import WindFrame, WindSample
from plumefinder.model.frame import speed_and_from_deg, unit_vector
from plumefinder.physics.lag import settled_share

POLE_S, STALE_S = 1.0, 5.0  # A shorter pole would amplify the estimate's noise.


class WindLead:
    def __init__(self, lag_s: float) -> None:
        self._lag_s, self._time_s, self._slow_mps = lag_s, -math.inf, 0j

    def undo(self, sample: WindSample, now_s: float) -> WindSample:
        late_mps = -sample.speed_mps * complex(*unit_vector(sample.from_deg))
        step_s, self._time_s = max(now_s - self._time_s, 1e-3), now_s
        if step_s > STALE_S:
            self._slow_mps = late_mps
        change_mps = (late_mps - self._slow_mps) * settled_share(step_s, POLE_S)
        self._slow_mps += change_mps
        wind_mps = late_mps + self._lag_s * change_mps / step_s
        return WindSample(*speed_and_from_deg(wind_mps.real, wind_mps.imag), WindFrame.TRUE)
