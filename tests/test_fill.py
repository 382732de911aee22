import jax
import numpy as np
import pytest
import xarray

import turbjax
from turbjax import InputError, UnsuitableModel, masks, methods
from turbjax.data.planes import shifted
from turbjax.suitability import require_skill, require_suitable

GAP = masks.square(24)


@pytest.fixture(scope="module")
def truth(sample):
    return shifted(sample.validation, np.arange(3), 0).fields[..., 0]


@pytest.fixture(scope="module")
def gappy(truth):
    return np.where(GAP, np.nan, truth)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("pick", [np.s_[0], np.s_[:], np.s_[..., None]])
def test_shapes_precision_and_measurements_are_kept(bundled, gappy, dtype, pick):
    fields = (gappy.astype(float) + 1e-11).astype(dtype)[pick]
    before, measured = fields.copy(), ~np.isnan(fields)
    out = turbjax.fill(fields, model=bundled)
    assert (out.samples.shape, out.mean.shape, out.std.shape) == ((8, *fields.shape), fields.shape, fields.shape)
    assert out.samples.dtype == out.mean.dtype == out.std.dtype == dtype
    assert all(filled[measured].tobytes() == fields[measured].tobytes() for filled in (out.mean, *out.samples))
    np.testing.assert_allclose(out.std, out.samples.astype(float).std(0, ddof=1), atol=2e-3)
    np.testing.assert_allclose(out.mean, out.samples.astype(float).mean(0), atol=4e-3)
    np.testing.assert_array_equal(out.gap, ~measured)
    np.testing.assert_array_equal(fields, before)
    assert (out.std[~measured] > 0).all()


def test_gaps_of_any_shape_are_filled_better_than_by_kriging(bundled, sample):
    truth = shifted(sample.validation, np.arange(24), 0).fields[..., 0]
    gap = np.asarray(jax.vmap(lambda key: masks.random_blobs(key, (64, 64)))(jax.random.split(jax.random.key(0), 24)))
    fills = (turbjax.fill(np.where(gap, np.nan, truth), bundled, method=method) for method in ("palette", "kriging"))
    ours, linear = (turbjax.metrics.score(out.samples, truth, gap) for out in fills)
    assert ours["crps"] < linear["crps"]
    assert ours["spread_skill"] == pytest.approx(1, abs=0.15)


def test_the_seed_fixes_the_result(bundled, gappy):
    first, again, other = (turbjax.fill(gappy, bundled, seed=seed).samples for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    np.testing.assert_allclose(turbjax.fill(gappy[:2], bundled, seed=1, samples=3).samples, first[:3, :2], atol=2e-3)


def test_excluded_cells_stay_nan_and_are_not_read(bundled, gappy):
    land = np.zeros((64, 64), bool)
    land[15:25, 15:25] = True
    out = turbjax.fill(gappy, bundled, exclude=land)
    assert all((np.isnan(part) == land).all() for part in (out.samples, out.mean, out.std))
    np.testing.assert_array_equal(turbjax.fill(np.where(land, 1e9, gappy), bundled, exclude=land).samples, out.samples)


def test_a_whole_field_comes_back_unchanged(bundled, truth):
    out = turbjax.fill(truth, bundled)
    np.testing.assert_array_equal(out.mean, truth)
    assert not out.std.any()


def test_a_masked_array_marks_its_gaps(bundled, truth, gappy):
    masked = np.ma.array(truth, mask=np.isnan(gappy))
    np.testing.assert_array_equal(turbjax.fill(masked, bundled).mean, turbjax.fill(gappy, bundled).mean)


def test_xarray_keeps_its_labels_and_is_not_mirrored(bundled, gappy):
    array = xarray.DataArray(gappy, {"x": np.arange(64) / 10}, ("time", "y", "x"), "speed", {"units": "m/s"})
    expected = array.copy(data=turbjax.fill(gappy, bundled).mean)
    out = turbjax.fill(array.transpose("x", "time", "y"), bundled)
    xarray.testing.assert_identical(out.mean, expected.transpose("x", "time", "y"))
    assert out.samples.dims == ("sample", "x", "time", "y")
    xarray.testing.assert_identical(turbjax.fill(array.to_dataset(), bundled).mean, expected.to_dataset())


def test_generated_fields_look_like_the_flow(bundled, sample):
    fields = turbjax.generate(bundled, 64)
    ratio = turbjax.metrics.spectrum(fields) / turbjax.metrics.spectrum(sample.train.fields[..., 0])
    np.testing.assert_allclose(ratio[:32], 1, atol=0.35)


@pytest.mark.parametrize("change", [lambda u: 100 * u, lambda u: u / 3, lambda u: u - 2.7, lambda u: u * 0 + 2.7])
def test_other_units_are_refused(bundled, gappy, change):
    with pytest.raises(UnsuitableModel, match="does not suit"):
        turbjax.fill(change(gappy), bundled)


def test_the_check_can_be_turned_off(bundled, gappy):
    assert np.isfinite(turbjax.fill(gappy / 3, bundled, check=False).mean).all()


def test_sound_fields_are_never_refused(bundled, sample):
    truth = shifted(sample.validation, np.arange(600), 0).fields
    random = np.asarray(jax.vmap(lambda key: masks.mixture(key, (64, 64)))(jax.random.split(jax.random.key(0), 600)))
    refused = 0
    for gap in (random, masks.square(62), masks.square(63), ~masks.square(12)):
        observation = turbjax.Observation(truth, gap)
        for row in range(600):
            try:
                require_suitable(bundled, observation.take(slice(row, row + 1)))
            except UnsuitableModel:
                refused += 1
    assert refused == 0


def test_other_masks_and_numbers_of_fields_compile_nothing(bundled, sample, gappy, caplog):
    turbjax.fill(gappy, bundled)
    truth = shifted(sample.validation, np.arange(5), 1).fields[..., 0]
    with caplog.at_level("WARNING"):
        jax.config.update("jax_log_compiles", True)  # Its context manager would not reach other threads.
        try:
            for count, gap in ((1, masks.square(40)), (5, np.random.default_rng(0).random(truth.shape) < 0.3)):
                turbjax.fill(np.where(gap, np.nan, truth[:count]), bundled)
            quiet = not caplog.records
            jax.jit(lambda x: x + 1)(0)
        finally:
            jax.config.update("jax_log_compiles", False)
    assert quiet and "Compiling" in caplog.text


def test_the_velocity_model_accepts_and_fills_its_own_kind_with_lone_dropouts():
    model = turbjax.load("rotating-vector")
    truth = turbjax.generate(model, 4)
    gap = np.random.default_rng(0).random(truth.shape[:3]) < 0.02
    out = turbjax.fill(np.where(gap[..., None], np.nan, truth), model)
    assert turbjax.metrics.score(out.samples, truth, gap)["mean_nmse"] < 0.04


def test_hidden_cells_tell_another_flow_from_sound_fields(bundled, sample):
    truth = shifted(sample.validation, np.arange(40), 0).fields
    for row, side in enumerate([2, 8, 24, 40, 50] * 8):
        require_skill(bundled, turbjax.Observation(truth[row : row + 1], masks.square(side)))
    y, x = np.indices((64, 64))
    waves = 2.74 + 3.5 * np.sin(np.pi / 16 * (x + y) + np.arange(8)[:, None, None])
    require_suitable(bundled, turbjax.Observation(waves[..., None], GAP))
    with pytest.raises(UnsuitableModel, match="on hidden cells"):
        turbjax.fill(np.where(masks.square(4), np.nan, waves), bundled)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda u: u[:, :32], {}, r"\(64, 64, 1\)"),
        (lambda u: np.stack([u, u], -1), {}, r"\(64, 64, 2\)"),
        (lambda u: u[0, 0], {}, "must be"),
        (lambda u: u[:0], {}, "not empty"),
        (lambda u: u * np.nan, {}, "no cell is measured"),
        (lambda u: u * np.inf, {}, "infinities"),
        (lambda u: u.astype(complex), {}, "real numbers"),
        (np.copy, {"samples": 0}, "samples must be"),
        (np.copy, {"samples": 2_000_000_000}, "GB"),
        (np.copy, {"seed": -1}, "seed must be"),
        (np.copy, {"method": "pallete"}, "unknown method"),
        (np.copy, {"exclude": np.ones((3, 3))}, "exclude has shape"),
        (np.copy, {"model": "absent"}, "no model at absent"),
    ],
)
def test_bad_input_is_refused(bundled, gappy, change, options, message):
    with pytest.raises(InputError, match=message):
        turbjax.fill(change(gappy), **{"model": bundled} | options)


def test_a_model_serves_only_what_it_was_trained_for(bundled, gappy):
    with pytest.raises(UnsuitableModel, match="not for repaint"):
        turbjax.fill(gappy, bundled.replace(supports=("palette",)), method=methods.RePaint())
    with pytest.raises(UnsuitableModel, match="side 40"):
        turbjax.fill(gappy, bundled.replace(gap=40))
