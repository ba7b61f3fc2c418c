import math

import numpy as np
from pytest import approx

from plumefinder.bench.speed import surface_row
from plumefinder.estimators.protocol import Outcomes
from plumefinder.estimators.quadrature import nodes_and_weights
from plumefinder.guidance.information import information_nats, position_information_nats


def outcomes(rows, table, east_m):
    positions_m = np.column_stack([east_m, np.zeros((len(east_m), 2))])
    weights = np.full(len(east_m), 1 / len(east_m))
    return Outcomes(np.array(rows, np.uint16), np.array(table, np.float32), weights, positions_m)


def test_a_hit_detector_is_a_binary_symmetric_channel():
    capacity = math.log(2) + 0.1 * math.log(0.1) + 0.9 * math.log(0.9)
    detector = outcomes([[0, 1], [1, 1]], [[0.9, 0.1], [0.1, 0.9]], east_m=[0.0, 5.0])
    assert information_nats(detector) == approx([capacity, 0.0], abs=1e-6)
    assert position_information_nats(detector) == approx([capacity, 0.0], abs=1e-6)


def test_a_reading_that_tells_only_the_rate_says_nothing_of_position():
    perfect = outcomes([[0, 1, 0, 1, 0, 1]], [[1, 0], [0, 1]], east_m=[0.0, 0.0, 5.0, 5.0, 9.0, 9.0])
    assert information_nats(perfect) == approx([math.log(2)], abs=1e-6)
    assert position_information_nats(perfect) == approx([0.0], abs=1e-6)


def test_the_quadrature_is_exact_for_a_polynomial():
    nodes, weights = nodes_and_weights(1.0, 3.0, 3)
    assert weights @ nodes**5 == approx((3**6 - 1) / 6)


def test_the_binned_surface_is_within_one_percent_of_the_direct_sum():
    assert surface_row(seed=3, rounds=1)["worst_error"] < 0.01
