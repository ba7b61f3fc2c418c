"""Runs the fits: observations in, a belief out."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from plumefinder.estimators.plume import kernels, terms
from plumefinder.estimators.plume.appraisal import RESIDUAL_SAMPLES
from plumefinder.estimators.plume.blocks import SENSOR, Block, Blocker
from plumefinder.estimators.plume.cells import gas_levels, padded
from plumefinder.estimators.plume.doubts import SPIKES, UNEXPLAINED, is_only_spikes
from plumefinder.estimators.plume.evidence import RUN_IN_CELLS
from plumefinder.estimators.plume.fit import LIVE_PARTICLES, LIVE_SWEEPS, Fit
from plumefinder.estimators.plume.forecast import forecast
from plumefinder.estimators.plume.history import History
from plumefinder.estimators.plume.located import LocatedLeak, LocatedLeaks
from plumefinder.estimators.plume.memory import guess_memory, learn_memory
from plumefinder.estimators.plume.obstacles import BENT, Ring
from plumefinder.estimators.plume.prior import Prior, WindShift
from plumefinder.estimators.plume.rota import Rota
from plumefinder.estimators.plume.survey import several_leaks, thorough_fit
from plumefinder.estimators.protocol import Belief, Channel, Errand, Observation, Outcomes, Progress, quietly
from plumefinder.estimators.summary import is_located
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Area, Config

ROUGH_CELLS = 400
FORECAST_SAMPLES = 192
REVIEW_GROWTH, REVIEW_AT_LEAST_EVERY = 1.2, 48
MOST_LEAKS, REMEMBERED_OBSTACLES = 8, 64
STANDING_BLOCKS, MOST_WAITING_BLOCKS = 60, 128
MORE_BENEFIT = 4.0
ANOTHER_LEAK_PROBABILITY = 0.95
VAGUER_RATIO = 1.5  # A fit that is vaguer than this has found no swing to follow.
WHIFF_SHARE = 0.3  # Of the reference distance: the longest walk through one whiff.


def _review_after(count: int, sensors: int) -> int:
    return min(math.ceil(count * REVIEW_GROWTH), count + round(REVIEW_AT_LEAST_EVERY * math.sqrt(max(sensors, 1))))


class PlumeEstimator:
    planning_radius_m: float | None = None

    def __init__(self, config: Config, area: Area, rng: np.random.Generator) -> None:
        self._rng = rng
        self._history = History()
        self._waiting: list[Block] = []
        self._blockers: dict[Channel, Blocker] = {}
        self._blocked_m: deque[tuple[float, float]] = deque(maxlen=REMEMBERED_OBSTACLES)
        self._prior = Prior(config, area, is_carried=True)
        self._hunt: Fit | None = None  # For a leak that is not yet located. It is made when it is needed.
        self._belief: Belief | None = None
        self._leaks: LocatedLeaks
        self._rota: Rota
        self._may_be_bent = self._is_spiky = self._has_unexplained_gas = False
        self._refit(quietly)

    def retell(self, config: Config, area: Area) -> None:
        self._catch_up()
        before = self._prior
        shift = WindShift.between(before, config, self._history.latest_s)
        self._prior = Prior(config, area, before.is_carried, shift=shift)
        if self._leaks and config.gas == before.config.gas:
            self._hunt = self._belief = None  # Located leaks stay where their gas has put them.
            for leak in self._leaks if config.wind != before.config.wind else ():
                leak.retell(self._prior)
        else:
            self._refit(quietly)
            self._check_refit()

    def observe(self, observation: Observation) -> None:
        """The work waits until it is asked for, as several blocks at once cost little more than one."""
        self._waiting += self._remember([observation])
        if len(self._waiting) >= MOST_WAITING_BLOCKS:
            self._catch_up()

    def _catch_up(self) -> None:
        before, blocks, self._waiting = self._prior, self._waiting, []
        # A live search is taken as carried until it has long stood still, or from when it sets off.
        if blocks and self._history.count >= max(self._next_review, STANDING_BLOCKS) and not self._leaks:
            self._prior = before.carried(self._history.has_lately_moved)
        if self._prior.is_followed != before.is_followed:
            self._refit(quietly)
            self._check_refit()
        elif blocks:
            self._absorb(blocks)

    def survey(self, observations: Sequence[Observation], progress: Progress) -> None:
        self._waiting = []
        self._remember(observations)
        for blocker in self._blockers.values():
            for block in blocker.flush():
                self._history.add(block)
        self._prior = self._prior.carried(False)
        self._refit(progress)
        if self._history.is_a_level_walk and not self._leaks:
            self._try_following()
        self._check_refit()

    def belief(self) -> Belief:
        self._catch_up()
        if self._belief is None:
            leak, doubts, errand = self._rota.leak, self._doubts, self._rota.errand
            if leak and leak.suspicion and leak.suspicion.is_stop:
                errand = Errand.CIRCLE
            elif not leak and self._may_be_bent:
                errand, doubts = Errand.CIRCLE, (*doubts, BENT)
            belief = leak.belief() if leak else self._fit_in_focus().belief()
            self._belief = replace(
                belief,
                doubts=(*doubts, *belief.doubts),
                ruled_out_g_per_s=None if doubts or self._leaks else belief.ruled_out_g_per_s,
                errand=errand,
                found=self._found(),
            )
        return self._belief

    def outcomes(self, points_m: Floats, like: Observation) -> Outcomes:
        fit = self._fit_in_focus()
        particles = fit.sampler.some(FORECAST_SAMPLES)
        cells = np.repeat(self._cell_like(like), len(points_m), axis=1)
        cells[: terms.BLUR] = points_m.T
        others = [leak.fit.sampler.some(RESIDUAL_SAMPLES) for leak in self._leaks if leak.fit is not fit]
        rows, table = forecast(particles, padded(fit.table(cells)), others)
        weights = np.full(len(particles), 1.0 / len(particles))
        return Outcomes(rows[: len(points_m)], table, weights, fit.prior.positions_m(particles))

    def toward_deg(self, like: Observation) -> Floats:
        particles = self._fit_in_focus().sampler.particles
        return np.degrees(self._prior.toward_rad(particles, self._cell_like(like)[:, 0]))

    @property
    def _doubts(self) -> tuple[str, ...]:
        """Of the readings themselves."""
        return (*self._history.doubts, *[SPIKES] * self._is_spiky, *[UNEXPLAINED] * self._has_unexplained_gas)

    def _found(self) -> tuple[Belief, ...]:
        """The located leaks, and another if there are good signs of one, wherever the needle is busy."""
        found, hunt = [leak.belief() for leak in self._leaks], self._hunt
        if found and hunt and (belief := hunt.belief()).gas_seen and not self._leaks.same_as(hunt):
            found += [belief] * (belief.source_probability > ANOTHER_LEAK_PROBABILITY or bool(belief.doubts))
        return tuple(found)

    def _remember(self, observations: Sequence[Observation]) -> list[Block]:
        blocks = [block for one in observations for block in self._blocker(one).add(one)]
        self._blocked_m.extend((one.east_m, one.north_m) for one in observations if one.is_blocked)
        for block in blocks:
            self._history.add(block)
        return blocks

    def _fit_in_focus(self) -> Fit:
        if self._rota.leak:
            return self._rota.leak.fit
        if self._hunt is None:
            self._hunt = Fit(self._prior, self._rng, self._memory_blocks, self._history.count)
            self._hunt.fit_afresh(self._for_the_hunt(self._all_cells()), ROUGH_CELLS, LIVE_SWEEPS, LIVE_PARTICLES)
        return self._hunt

    def _blocker(self, first: Observation) -> Blocker:
        if first.channel not in self._blockers:
            number, speed_mps = len(self._blockers), first.carrier.speed_mps
            self._blockers[first.channel] = Blocker(number, first.sensor, self._prior.reference_m, speed_mps)
        return self._blockers[first.channel]

    def _absorb(self, blocks: list[Block]) -> None:
        count, within_m = len(blocks), self._prior.config.search.located_within_m
        if self._history.count >= self._next_review or not all(self._history.knows(block[SENSOR]) for block in blocks):
            self._review(count)
        lately = self._history.cells_of(self._history.recent[-count - RUN_IN_CELLS * bool(self._leaks) :])
        for leak in self._leaks:
            leak.absorb(self._leaks.masked(lately, leak)[:, -count:])
        if self._hunt:
            self._hunt.absorb(self._leaks.masked(lately)[:, -count:])
            self._judge(self._hunt)
        for leak in tuple(self._leaks):
            if not leak.is_refining and not leak.suspicion and not is_located(leak.belief(), within_m):
                self._leaks.remove(leak)  # It did not hold up, so the hunt takes its gas back.
                self._hunt, self._rota = None, Rota()
        self._rota.advance(count, self._leaks, self._hunt is not None and self._hunt.belief().gas_seen, within_m)
        self._belief = None

    def _review(self, fresh_count: int) -> None:
        recent, self._has_unexplained_gas = self._history.review(), False
        self._is_spiky = self._prior.is_followed and not self._leaks and is_only_spikes(recent)
        self._next_review = _review_after(self._history.count, len(self._blockers))
        if self._hunt:
            if not self._leaks:
                self._learn_memory(recent, self._hunt)
            self._hunt.recount(self._for_the_hunt(np.hstack([self._history.archive, recent[:, :-fresh_count]])))
            self._hunt.challenge_if_due()

    def _judge(self, hunt: Fit) -> None:
        """A leak counts as located once it is new, no other wind or area fits better, and no obstacle mimics it."""
        if known := self._leaks.same_as(hunt):
            known.benefit *= MORE_BENEFIT
            self._hunt = None
            self._leave_out_the_archive()
            return
        hunt.question_the_told()
        self._confirm_source(hunt)

    def _check_refit(self) -> None:
        """Run the checks of a live search on a fit of all the readings at once, if that would be located."""
        hunt = self._hunt
        if hunt is None or self._leaks or not hunt.belief().gas_seen:
            return
        if self._history.is_a_level_walk:
            self._is_spiky = is_only_spikes(self._history.review())
        if is_located(hunt.belief(), self._prior.config.search.located_within_m):
            hunt.question_the_told()
            # Averages cannot tell a located leak's own gas from another's, so they start no further hunt.
            self._confirm_source(hunt, seeks_more_sources=hunt.prior.is_followed)
        if self._leaks:
            self._rota = Rota()  # Any gas that it leaves over will show as another source.
            # Unlike a live one, this fit took in the other gas too, which may have moved it.
            if UNEXPLAINED in self._fit_in_focus().belief().doubts:
                self._leaks, self._hunt, self._has_unexplained_gas = LocatedLeaks(), hunt, True
        self._belief = None

    def _confirm_source(self, hunt: Fit, seeks_more_sources: bool = True) -> None:
        config, belief = self._prior.config, hunt.belief()
        is_sure = is_located(belief, config.search.located_within_m)
        if is_sure and self._leaks and self._leave_out_the_archive():
            return
        is_checking = self._may_be_bent and belief.gas_seen and belief.sigma_m < 2.0 * config.search.located_within_m
        self._may_be_bent = False
        if self._blocked_m and (is_sure or is_checking):
            ring = Ring(hunt, np.array(self._blocked_m))
            if (refuted_at_s := ring.refuted_at_s) is not None:
                # The older gas came round the obstacle, so start again from the gas that gave it away.
                self._since_s = refuted_at_s - WHIFF_SHARE * self._prior.reference_m / config.carrier.speed_mps
                self._hunt = None
                return
            self._may_be_bent = ring.needs_walking
        if (
            is_sure
            and seeks_more_sources
            and not self._may_be_bent
            and not self._doubts
            and len(self._leaks) < MOST_LEAKS
        ):
            self._leaks.append(LocatedLeak(hunt))
            self._rota.refine(self._leaks[-1])
            self._hunt = None

    def _leave_out_the_archive(self) -> bool:
        """Merged cells have lost their order, so a located leak's own whiffs in them can pass for another leak's.

        Returns whether the hunt had used any, and so starts again.
        """
        until_s = float(self._history.archive[terms.TIME].max(initial=-math.inf))
        if until_s <= self._since_s:
            return False
        self._since_s, self._hunt = until_s, None
        return True

    def _refit(self, progress: Progress) -> None:
        """From nothing but the readings: a rough fit to learn the memory from, then the real one."""
        self._history.ambient_ppm, self._history.place_m = self._prior.gas.ambient_ppm, self._prior.place_m
        self._leaks, self._rota, self._belief = LocatedLeaks(), Rota(), None
        # A loose first fit would leave correlated misfit, and so justify itself.
        self._memory_blocks = 1.0
        self._next_review = _review_after(self._history.count, len(self._blockers))
        self._since_s, self._may_be_bent, self._has_unexplained_gas = -math.inf, False, False
        self._hunt = fit = Fit(self._prior, self._rng, absorbed=self._history.count)
        if not self._history.count:
            return
        cells = self._all_cells()
        fit.fit_afresh(cells, ROUGH_CELLS, 2 * LIVE_SWEEPS, LIVE_PARTICLES, lambda share: progress(0.2 * share))
        self._learn_memory(cells[:, self._history.archive.shape[1] :], fit)
        self._hunt = thorough_fit(
            self._prior, self._rng, self._memory_blocks, cells, lambda share: progress(0.2 + 0.8 * share)
        )
        unmerged = cells[:, self._history.archive.shape[1] :]
        if not self._history.doubts and (leaks := several_leaks(self._hunt, self._rng, cells, unmerged)):
            self._leaks, self._hunt = leaks, None
            self._rota.refine(leaks[0])

    def _try_following(self) -> None:
        """A walk says more in order than on average, and averages put a leak too near."""
        prior, belief = self._prior.carried(True), self._fit_in_focus().belief()
        if belief.ruled_out_g_per_s or UNEXPLAINED in belief.doubts or not prior.is_followed:
            return
        cells = self._all_cells()
        fit = thorough_fit(prior, self._rng, self._memory_blocks, cells)
        followed = fit.belief()
        if belief.gas_seen:
            is_better = followed.gas_seen and followed.sigma_m < VAGUER_RATIO * belief.sigma_m and not followed.doubts
        else:
            is_better = followed.gas_seen or bool(followed.ruled_out_g_per_s)
        if is_better:
            self._prior, self._hunt, self._is_spiky = prior, fit, is_only_spikes(cells)

    def _learn_memory(self, recent: Floats, fit: Fit) -> None:
        chances, levels = kernels.expected_gas(fit.sampler.some(RESIDUAL_SAMPLES), padded(fit.table(recent)))
        expected = (chances * levels).mean(axis=0)[: recent.shape[1]]
        blocks, prior = self._history.recent, self._prior
        guess_blocks = guess_memory(blocks, prior.reference_m, prior.told_mps)
        self._memory_blocks = learn_memory(blocks, gas_levels(recent), expected, guess_blocks, 3 * prior.place_m)
        fit.memory_blocks = self._memory_blocks

    def _all_cells(self) -> Floats:
        return np.hstack([self._history.archive, self._history.review()])

    def _for_the_hunt(self, cells: Floats) -> Floats:
        return self._leaks.masked(cells[:, cells[terms.TIME] > self._since_s])

    def _cell_like(self, like: Observation) -> Floats:
        return self._history.cells_of(np.array([self._blocker(like).block_of([like])]))
