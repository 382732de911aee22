import numpy as np
import pytest
from conftest import gaussian_fields

from turbjax import InputError, masks, metrics

GAP = masks.square(40)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def test_the_truth_scores_zero():
    truth = normal(4, 64, 64)
    scores = metrics.score(truth, truth, GAP)
    assert np.isnan(scores.pop("spread_skill"))
    assert scores == pytest.approx(dict.fromkeys(scores, 0), abs=1e-12)


def test_an_independent_calibrated_ensemble():
    truth = 2 + normal(64, 64, 64)
    scores = metrics.score(2 + normal(8, 64, 64, 64, seed=1), truth, GAP)
    expected = {"mse": 2, "nmse": 2, "grad_mse": 2, "grad_nmse": 2, "mse_rms": 2 / 5, "mean_nmse": 9 / 8}
    expected |= {"spread_skill": 1, "crps": np.pi**-0.5}
    assert {name: scores[name] for name in expected} == pytest.approx(expected, rel=0.02)
    assert max(scores["jsd"], scores["grad_jsd"]) < 4e-4
    assert scores["flatness_error"] < 0.03


def test_the_mean_field_scores_one():
    truth = normal(32, 64, 64)
    scores = metrics.score(np.where(GAP, 0, truth), truth, GAP)
    assert (scores["nmse"], scores["crps"]) == pytest.approx((1, (2 / np.pi) ** 0.5), rel=0.01)


def test_scores_equal_their_definitions_written_out():
    truth, samples = normal(3, 64, 64), normal(5, 3, 64, 64, seed=1) ** 3
    gap = normal(3, 64, 64, seed=2) > 1
    true, members = truth[gap], samples[:, gap]
    crps = np.abs(members - true).mean() - np.abs(members[:, None] - members).sum((0, 1)).mean() / 40
    edges = np.concatenate([[-np.inf], np.linspace(true.min(), true.max() + 1e-9, 101), [np.inf]])

    def flatness(fields, r):
        steps = (np.roll(fields, -r, -1) - fields)[gap | np.roll(gap, -r, -1)]
        return np.mean(steps**4) / np.mean(steps**2) ** 2

    expected = {
        "crps": crps / true.std(),
        "jsd": metrics.js_divergence(*(np.histogram(values, edges)[0] for values in (members[0], true))),
        "flatness_error": max(abs(flatness(samples[0], r) / flatness(truth, r) - 1) for r in (1, 2, 4, 8, 16, 32)),
        "spectrum_error": np.abs(metrics.spectrum(samples[0]) / metrics.spectrum(truth) - 1)[4:32].max(),
    }
    scores = metrics.score(samples, truth, gap)
    assert {name: scores[name] for name in expected} == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("shape", [(16, 16), (9, 14), (12, 7)])
def test_the_spectrum_sums_to_the_energy(shape):
    fields = 1 + normal(3, *shape)
    assert metrics.spectrum(fields).sum() == pytest.approx(np.mean(fields**2) / 2)


def test_a_wave_lies_in_its_shell():
    y, x = np.mgrid[:64, :64] * 2 * np.pi / 64
    np.testing.assert_allclose(metrics.spectrum(np.cos(4 * x + 4 * y))[4:7], [0, 0.25, 0], atol=1e-12)


def test_a_gaussians_flatness_is_three():
    moments = metrics.increment_moments(normal(64, 64, 64), np.ones((64, 64, 64), bool))
    np.testing.assert_allclose(metrics.flatness(moments), 3, rtol=0.02)


def test_disjoint_distributions_diverge_by_log_two():
    truth = normal(2, 64, 64)
    assert metrics.score(truth + 100, truth, GAP)["jsd"] == pytest.approx(np.log(2))


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e8)])
def test_units_do_not_matter(scale, offset):
    truth, samples = normal(4, 64, 64), normal(3, 4, 64, 64, seed=1)
    plain, scaled = (
        metrics.score(samples, truth, GAP),
        metrics.score(samples * scale + offset, truth * scale + offset, GAP),
    )
    del plain["mse_rms"], scaled["mse_rms"]
    assert scaled == pytest.approx(plain, rel=2e-3)


def test_batches_add_up_and_components_average():
    truth, samples = normal(12, 64, 64, 2), normal(3, 12, 64, 64, 2, seed=1) * [1, 2]
    tally = metrics.Tally([(truth[:5], GAP), (truth[5:], GAP)])
    for rows in (slice(7), slice(7, 12)):
        tally.add(samples[:, rows], truth[rows], GAP, np.arange(12)[rows] % 3)
    each = [metrics.score(samples[..., component], truth[..., component], GAP) for component in (0, 1)]
    assert tally.scores() == pytest.approx({name: (each[0][name] + each[1][name]) / 2 for name in each[0]}, rel=1e-4)


def test_error_bars_are_not_shrunk_by_copies_within_a_snapshot():
    gap, truth, guess = masks.square(8, (16, 16)), gaussian_fields(100, 16), gaussian_fields(100, 16, seed=1)

    def tally(copies):
        result = metrics.Tally([(truth, gap)])
        result.add(guess.repeat(copies, 0), truth.repeat(copies, 0), gap, np.arange(100).repeat(copies))
        return result

    assert tally(5).errors()["nmse"] == pytest.approx(tally(1).errors()["nmse"], rel=1e-3)
    repeats = [
        metrics.score(gaussian_fields(100, 16, 2 * n), gaussian_fields(100, 16, 2 * n + 1), gap) for n in range(30)
    ]
    assert tally(1).errors()["nmse"] == pytest.approx(np.std([each["nmse"] for each in repeats]), rel=0.4)
    assert tally(1).floors()["jsd"] == pytest.approx(np.mean([each["jsd"] for each in repeats]), rel=0.4)


def test_unmeasured_truth_and_edges_are_left_out():
    truth = np.arange(64.0) + normal(4, 64, 64)
    gap, guess = np.broadcast_to(np.arange(64) < 4, (64, 64)), truth + normal(4, 64, 64, seed=1)
    truth[:, :5] = guess[:, :5] = np.nan
    assert metrics.score(guess, truth, gap, periodic=False)["grad_nmse"] == pytest.approx(1, abs=0.3)
    assert metrics.score(guess, truth, gap)["grad_nmse"] < 0.01


@pytest.mark.parametrize(
    ("samples", "gap", "message"),
    [
        (normal(3, 64, 64), GAP, "do not match"),
        (normal(2, 64, 64), GAP[1:], "gap has shape"),
        (normal(2, 64, 64), GAP & False, "gap is empty"),
        (normal(2, 64, 64) * np.nan, GAP, "not finite"),
    ],
)
def test_bad_input_is_refused(samples, gap, message):
    with pytest.raises(InputError, match=message):
        metrics.score(samples, normal(2, 64, 64), gap)
