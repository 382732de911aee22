import dataclasses
import warnings

import numpy as np
import pytest
import xarray
from conftest import blobs, drifting, erased, nmse

import turbjax
from turbjax import InputError, cli
from turbjax.auto import blend, candidates, choice, spread, trial
from turbjax.errors import LeftUnfilled

TRUTH = drifting(components=2)
GAP = blobs(TRUTH.shape)
ONE = erased(TRUTH, GAP)[0, ..., 0]


@pytest.fixture(autouse=True)
def few_rounds(monkeypatch):
    monkeypatch.setattr(trial, "MOST_ROUNDS", 2)


def test_a_series_is_filled_better_than_by_inpainting_and_knows_its_error():
    out, plain = (turbjax.fill(erased(TRUTH, GAP), method=method) for method in ("auto", "biharmonic"))
    real = nmse(out.mean, TRUTH, GAP)
    assert real < 0.5 * nmse(plain.mean, TRUTH, GAP)
    assert out.report.expected_nmse == pytest.approx(real, rel=0.25)
    assert out.report.weights["kriging_in_time"] > 0.7 and "dineof" in str(out.report)
    for filled in (out, plain):
        scores = turbjax.metrics.score(filled.samples, TRUTH, GAP, periodic=False)
        assert scores["spread_skill"] == pytest.approx(1, abs=0.15)
    assert all(each[~GAP].tobytes() == TRUTH[~GAP].tobytes() for each in (out.mean, *out.samples))
    assert not out.std[~GAP].any() and (out.std[GAP] > 0).all() and (out.gap == GAP[..., None]).all()
    slopes = [np.diff(fields, axis=2)[GAP[..., 1:]].var() for fields in (out.samples[0], TRUTH)]
    assert slopes[0] == pytest.approx(slopes[1], rel=0.25)


def test_hidden_cells_are_out_of_all_fitting():
    """On white noise nothing can be known, so any score below one is a leak."""
    noise = np.random.default_rng(0).normal(size=TRUTH.shape)
    assert min(turbjax.fill(erased(noise, GAP), samples=1).report.scores.values()) > 0.93


def test_blank_frames_and_shuffled_dates():
    gap, order = GAP.copy(), np.random.default_rng(0).permutation(len(TRUTH))
    gap[9] = True
    dates = np.datetime64("2020-01-01") + order.astype("timedelta64[D]")
    array = xarray.DataArray(erased(TRUTH, gap)[order, ..., 0], {"time": dates}, ("time", "y", "x"))
    out = turbjax.fill(array)
    mean, std = (part.sortby("time").values[9] for part in (out.mean, out.std))
    assert np.mean((mean - TRUTH[9, ..., 0]) ** 2) < 0.25 * TRUTH.var()
    assert np.mean(std**2) == pytest.approx(np.mean((mean - TRUTH[9, ..., 0]) ** 2), rel=0.7)


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"), [(1e-12, 0, "f4"), (1e12, 0, "f4"), (1e30, 0, "f4"), (1, 1e9, "f8")]
)
def test_units_do_not_matter(scale, offset, dtype):
    expected, out = turbjax.fill(ONE), turbjax.fill((scale * ONE + offset).astype(dtype))
    assert out.mean.dtype == out.samples.dtype == out.std.dtype == dtype
    assert np.std((out.samples - offset) / scale - expected.samples) < 0.02 * np.sqrt(np.mean(expected.std**2))


def test_outliers_are_kept_and_spoil_nothing():
    spoilt = erased(TRUTH, GAP)[:6]
    stray = (np.random.default_rng(0).random(spoilt.shape[:3]) < 0.01) & ~GAP[:6]
    spoilt[stray] = 300 * np.random.default_rng(1).choice([-1, 1], (stray.sum(), 2))
    out, clean = (turbjax.fill(fields) for fields in (spoilt, erased(TRUTH, GAP)[:6]))
    assert nmse(out.mean, TRUTH[:6], GAP[:6]) < 1.2 * nmse(clean.mean, TRUTH[:6], GAP[:6])
    assert (out.mean[stray] == spoilt[stray]).all() and "outliers" in str(out.report)


def test_land_or_shadow():
    truth = drifting(30, 20, 24)
    region = np.pad(np.ones((5, 5), bool), ((3, 12), (4, 15)))
    moving = blobs(truth.shape) | region

    def unfilled(gap, **options):
        out = turbjax.fill(erased(truth[: len(gap)], gap), method="biharmonic", samples=2, **options)
        assert not np.isnan(out.mean[:, ~region]).any()
        assert np.isnan(out.mean[:, region]).all() or "nothing there could be validated" in str(out.report)
        return np.isnan(out.mean[:, region]).all()

    with pytest.warns(LeftUnfilled, match="--fill-unseen"):
        assert unfilled(moving)
    with warnings.catch_warnings(action="error"):
        assert unfilled(moving, exclude=region)
        assert not unfilled(moving, fill_unseen=True)
        assert not unfilled(moving, exclude=np.zeros_like(region))
        assert not unfilled(moving[:29])
        assert not unfilled(np.broadcast_to(region, moving.shape))


@pytest.mark.parametrize("seed", range(16))
def test_any_small_input_is_filled(seed):
    random = np.random.default_rng(seed)
    truth = drifting(random.choice([1, 2, 3, 5]), *random.integers(4, 20, 2), random.integers(1, 4), seed)
    truth[..., 2:] = 3.0
    gap = blobs(truth.shape, random.choice([0.03, 0.5, 0.85]), random.choice([0.1, 2]), seed)
    land = blobs((1, *gap.shape[1:]), 0.1, 1, seed + 99)[0] & gap.any(0)
    out = turbjax.fill(erased(truth, gap), exclude=land, samples=2, periodic=["", "x", True][seed % 3])
    assert all((np.isfinite(part) == ~land[..., None]).all() for part in (out.mean, out.std, out.samples))
    assert np.nanmax(np.abs(out.samples)) < 30
    np.testing.assert_allclose(out.samples[:, :, ~land][..., 2:], 3.0, atol=1e-3)


def test_a_field_with_no_gap_comes_back_unchanged():
    out = turbjax.fill(np.ones((5, 6)))
    assert (out.samples == 1).all() and not out.std.any() and not out.gap.any()


def test_the_trial_runs_on_a_stretch_of_a_long_series(monkeypatch):
    sizes, classical = [], candidates.classical
    monkeypatch.setattr(choice, "VALUES_A_MINUTE", 1500)
    monkeypatch.setattr(candidates, "classical", lambda *given: sizes.append(given[2].values.size) or classical(*given))
    assert nmse(turbjax.fill(erased(TRUTH, GAP)).mean, TRUTH, GAP) < 0.3 and max(sizes) <= 7700


def test_a_blend_weighs_independent_errors_by_their_precision():
    errors = np.random.default_rng(0).normal(size=(3, 20_000, 1)) * np.array([1, 2, 30])[:, None, None]
    np.testing.assert_allclose(blend.fit(errors, np.ones((20_000, 1))), [[0.8, 0.2, 0]], atol=0.02)


def test_the_spread_recovers_a_known_law():
    random = np.random.default_rng(0)
    clues = random.uniform(0, 2, (20_000, 2, 3))
    deviation = np.exp(clues @ [1.5, 0, -1] / 2) * [0.01, 0.1]
    np.testing.assert_allclose(
        spread.fit(clues, deviation * random.normal(size=deviation.shape))(clues), deviation, rtol=0.06
    )


@pytest.mark.parametrize(
    ("fields", "options", "message"),
    [
        (ONE * 0, {}, "all the same"),
        (ONE[:3], {}, "too small"),
        (ONE, {"method": "repaint"}, "needs a model"),
        (ONE, {"method": "dineof"}, "at least 3 frames"),
        (ONE, {"minutes": 0}, "minutes must"),
        (ONE, {"periodic": "z"}, "periodic must"),
        (ONE, {"symmetries": ["flip"]}, "unknown symmetry"),
        (ONE, {"times": [1, 2]}, "times must"),
    ],
)
def test_bad_input_is_refused(fields, options, message):
    with pytest.raises(InputError, match=message):
        turbjax.fill(fields, **options)


def test_the_command_needs_no_flag_and_keeps_names_as_text(tmp_path, capsys):
    name = "<script>$x^"
    np.savez(tmp_path / "<b>.npz", **{name: ONE})
    cli.main(["fill", str(tmp_path / "<b>.npz"), "-o", str(tmp_path / "filled.npy")])
    expected = turbjax.fill(ONE)
    np.testing.assert_array_equal(np.load(tmp_path / "filled.npy")[0], expected.mean)
    page = (tmp_path / "filled.report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 3 and "&lt;b&gt;" in page and "<b>" not in page and "<script" not in page
    assert str(dataclasses.replace(expected.report, notes=())) in capsys.readouterr().out
