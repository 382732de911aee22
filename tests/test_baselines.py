import jax
import numpy as np
import pytest
from conftest import conditional, gaussian_covariance, gaussian_fields, gaussian_power

import turbjax
from turbjax import InputError, Observation, UnsuitableModel, masks, methods, spectral

KEY = jax.random.key(0)
GAP = masks.square(8, (16, 16))


def scores(name, data, members=1, **options):
    reconstructor = methods.find(name)(KEY, data, methods.Job(GAP, members), **options)
    return turbjax.evaluate(reconstructor, data.test, GAP, fields=1024).scores


@pytest.mark.parametrize("seed", range(6))
def test_kriging_equals_the_dense_solution_for_any_mask(seed):
    gap, field = np.asarray(masks.mixture(jax.random.key(seed), (16, 16))), gaussian_fields(1, 16, seed)[0]
    filled = spectral.krige(field, gap, gaussian_power(16)[:, :9, None], 500)
    weights, _ = conditional(gaussian_covariance(16), gap)
    np.testing.assert_allclose(filled[gap][:, 0], weights @ field[~gap][:, 0], atol=2e-3)


def test_mean_power_is_the_covariances_spectrum():
    estimate = spectral.mean_power(gaussian_fields(2000, 16), quarter_turns=True)
    np.testing.assert_allclose(estimate[..., 0], gaussian_power(16)[:, :9], rtol=0.12)


@pytest.mark.parametrize(("name", "options"), [("kriging", {}), ("extended_pod", {}), ("gappy_pod", {"modes": 256})])
def test_linear_methods_reach_the_least_error_on_gaussian_data(toy_data, name, options):
    least = conditional(gaussian_covariance(16), GAP)[1].diagonal().mean() / toy_data.test.fields.var()
    assert scores(name, toy_data, **options)["nmse"] == pytest.approx(least, rel=0.07)


def test_krigings_ensemble_is_calibrated(toy_data):
    result = scores("kriging_ensemble", toy_data, members=8)
    assert result["spread_skill"] == pytest.approx(1, abs=0.04)
    assert result["nmse"] / result["mean_nmse"] == pytest.approx(2 / (9 / 8), rel=0.04)


def test_the_shuffled_baseline_scores_two(toy_data):
    assert scores("shuffled", toy_data)["mse"] == pytest.approx(2, abs=0.08)


def test_pod_refuses_another_gap(toy_data):
    with pytest.raises(UnsuitableModel, match="another gap"):
        methods.extended_pod(toy_data, GAP, 1024)(KEY, Observation(toy_data.test.fields, ~GAP))


@pytest.mark.parametrize("side", [1, 24, 63])
def test_a_square_is_centred(side):
    rows = np.flatnonzero(masks.square(side).any(1))
    assert masks.square(side).sum() == side**2
    assert abs(rows[0] - (63 - rows[-1])) <= 1


@pytest.mark.parametrize("side", [0, -3, 64, 2.5, "24", True])
def test_an_impossible_square_is_refused(side):
    with pytest.raises(InputError, match="from 1 to 63"):
        masks.square(side)
