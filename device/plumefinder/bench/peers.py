"""What plumefinder is timed against."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np

from plumefinder.estimators.anderson import (
    ACROSS,
    EAST,
    HEIGHT,
    NORTH,
    PARTICLES,
    RATE,
    SPEED,
    TOWARD_EAST,
    TOWARD_NORTH,
    VERTICAL,
)
from plumefinder.model.arrays import Floats
from plumefinder.physics.compiled import kernel


@kernel
def direct_information_nats(
    terms: Floats,
    points_m: Floats,
    nodes_ppm: Floats,
    weights_ppm: Floats,
    deviation_ppm: float,
    top_ppm: float,
) -> Floats:
    """Eq. (2), (7), (13) and (14) of Anderson and Leang (2025), summed term by term in float64.

    It shares no code with the product's surface, which it also checks.
    """
    nats, log_peak = np.empty(len(points_m)), -math.log(deviation_ppm * math.sqrt(2 * math.pi))
    for point in range(len(points_m)):
        mixture, conditional = np.zeros(len(nodes_ppm)), 0.0
        for particle in terms.T:
            east_m, north_m = points_m[point, 0] - particle[EAST], points_m[point, 1] - particle[NORTH]
            x_m = east_m * particle[TOWARD_EAST] + north_m * particle[TOWARD_NORTH]
            y_m = north_m * particle[TOWARD_EAST] - east_m * particle[TOWARD_NORTH]
            off_axis_s = y_m**2 / particle[ACROSS] + (points_m[point, 2] - particle[HEIGHT]) ** 2 / particle[VERTICAL]
            ppm = 0.0
            if x_m > 0.0:
                axis_ppm = particle[RATE] / (4 * math.pi * x_m * math.sqrt(particle[ACROSS] * particle[VERTICAL]))
                ppm = min(axis_ppm * math.exp(-particle[SPEED] * off_axis_s / (4 * x_m)), top_ppm)
            for node in range(len(nodes_ppm)):
                log_density = log_peak - 0.5 * ((nodes_ppm[node] - ppm) / deviation_ppm) ** 2
                share = math.exp(log_density) / terms.shape[1]
                mixture[node] += share
                conditional -= weights_ppm[node] * share * log_density
        nats[point] = -(weights_ppm * mixture * np.log(mixture + 1e-300)).sum() - conditional
    return nats


def stone_soup_steps() -> Iterator[None]:
    """Stone Soup's source term estimation with 3,500 particles: each step senses, updates and scores 9 moves."""
    from stonesoup.models.measurement.gas import IsotropicPlume
    from stonesoup.models.transition.linear import CombinedGaussianTransitionModel, RandomWalk
    from stonesoup.movable.grid import NStepDirectionalGridMovable
    from stonesoup.platform import FixedPlatform
    from stonesoup.predictor.particle import ParticlePredictor
    from stonesoup.regulariser.particle import MCMCRegulariser
    from stonesoup.resampler.particle import ESSResampler
    from stonesoup.sensor.gas import GasIntensitySensor
    from stonesoup.sensormanager import BruteForceSensorManager
    from stonesoup.sensormanager.reward import MultiUpdateExpectedKLDivergence
    from stonesoup.types.array import StateVectors
    from stonesoup.types.groundtruth import GroundTruthState
    from stonesoup.types.hypothesis import SingleHypothesis
    from stonesoup.types.state import ParticleState, State
    from stonesoup.types.track import Track
    from stonesoup.updater.particle import ParticleUpdater

    def has_a_negative_term(state: ParticleState) -> object:
        return (np.asarray(state.state_vector)[[3, 4, 6, 7]] < 0).any(axis=0)

    now, rng = datetime(2000, 1, 1), np.random.default_rng(1990)
    noise = {"min_noise": 1e-4, "missed_detection_probability": 0.3, "sensing_threshold": 5e-4}
    sensor, model = GasIntensitySensor(**noise), IsotropicPlume(**noise)
    grid = NStepDirectionalGridMovable(
        [State([5.0, 5.0, 0.0], now)],
        position_mapping=(0, 1, 2),
        resolution=2,
        n_steps=2,
        step_size=1,
        action_mapping=(0, 1),
    )
    platform = FixedPlatform(movement_controller=grid, sensors=[sensor])
    predictor = ParticlePredictor(CombinedGaussianTransitionModel([RandomWalk(0.0)] * 8))
    regulariser = MCMCRegulariser(constraint_func=has_a_negative_term)
    updater = ParticleUpdater(
        model, resampler=ESSResampler(), regulariser=regulariser, constraint_func=has_a_negative_term
    )
    reward = MultiUpdateExpectedKLDivergence(updater=ParticleUpdater(None), updates_per_track=4)
    manager = BruteForceSensorManager(sensors={sensor}, platforms={platform}, reward_function=reward)

    samples = rng.uniform([0, 0, 0, 0, 0, 0, 0, 6], [50, 50, 5, 1, 6, math.pi, 2, 10], (PARTICLES, 8)).T
    samples[3] = rng.gamma(2.0, 5.0, PARTICLES)
    track = Track([ParticleState(StateVectors(samples), weight=np.full(PARTICLES, 1 / PARTICLES), timestamp=now)])
    track.state.parent = track.state
    while True:
        truth = GroundTruthState([30, 40, 1, 5, 4, math.pi / 2, 1, 8], timestamp=now)
        prediction = predictor.predict(track.state, timestamp=now)
        track.append(updater.update(SingleHypothesis(prediction, sensor.measure({truth}, noise=True).pop())))
        now += timedelta(seconds=1)
        for actor, actions in manager.choose_actions({track}, now)[0].items():
            actor.add_actions(actions)
            actor.act(now)
        yield
