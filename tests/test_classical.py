import numpy as np
import pytest
import scipy.ndimage
from conftest import blobs, conditional, drifting, gaussian_covariance, gaussian_fields, nmse

from turbjax import holdout, masks, tiles
from turbjax.classical import biharmonic, dineof, kriging, temporal
from turbjax.series import Series


def series(truth, gap, times=None, excluded=False, periodic=(False, False)):
    gap, excluded = (np.broadcast_to(mask, truth.shape[:3]) for mask in (gap, excluded))
    times = np.arange(len(truth)) if times is None else times
    return Series(truth.astype(np.float32), ~gap & ~excluded, excluded, times, periodic)


@pytest.mark.parametrize("seed", range(12))
def test_tiles_put_together_what_they_cut(seed):
    random = np.random.default_rng(seed)
    array, wraps = random.normal(size=(*random.integers(1, 90, 2), 2)), random.random(2) < 0.5
    parts = tiles.cover(array.shape[:2], (24, 40), (8, 0), wraps)
    assert len({tile.of(array).shape for tile in parts}) == 1 and parts[0].weight.size <= 24 * 40
    np.testing.assert_allclose(tiles.blend(lambda tile: tile.of(array), parts, array.shape), array, atol=1e-5)


def test_biharmonic_restores_a_cubic():
    y, x = np.indices((30, 40)) / 20
    truth = (x**3 - 2 * x * y**2 + y)[None, ..., None]
    np.testing.assert_allclose(biharmonic.biharmonic(series(truth, masks.square(12, (30, 40)))), truth, atol=1e-4)


def test_biharmonic_wraps_round_only_where_told_and_never_crosses_a_wall():
    truth, gap = gaussian_fields(1, 32), masks.square(8, (32, 32))
    centred = biharmonic.biharmonic(series(truth, gap))
    moved = [np.roll(array, 16, -1 - (array.ndim > 2)) for array in (truth, gap, centred)]
    np.testing.assert_allclose(biharmonic.biharmonic(series(*moved[:2], periodic=(False, True))), moved[2], atol=1e-4)
    assert not np.allclose(biharmonic.biharmonic(series(*moved[:2])), moved[2], atol=0.05)
    sides, wall = np.sign(np.indices((1, 32, 32, 1))[2] - 16.0), np.indices((32, 32))[1] == 16
    np.testing.assert_allclose(biharmonic.biharmonic(series(sides, gap, excluded=wall)), sides, atol=1e-4)


def test_a_large_frame_is_split_with_little_change(monkeypatch):
    truth = 25 * scipy.ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(1, 301, 280, 1)), (0, 8, 8, 0))
    gap = blobs(truth.shape, 0.2, 4) | masks.square(70, (301, 280))
    whole = biharmonic.biharmonic(series(truth, gap))
    monkeypatch.setattr(biharmonic, "MOST_UNKNOWNS", 8000)
    assert nmse(biharmonic.biharmonic(series(truth, gap)), truth, gap) < 1.15 * nmse(whole, truth, gap)


def test_kriging_learns_nearly_the_best_linear_estimate_from_gappy_fields():
    truth, gap = gaussian_fields(200, 32), masks.square(8, (32, 32))
    learnt = series(truth, blobs(truth.shape))
    covariance = kriging.fit(learnt, biharmonic.biharmonic(learnt)).in_space()
    gappy = series(truth, gap)
    smooth = biharmonic.biharmonic(gappy)
    best = np.diag(conditional(gaussian_covariance(32), gap)[1]).mean()
    ours, plain = (
        np.mean((each - truth)[:, gap] ** 2) for each in (kriging.kriging(gappy, smooth, covariance), smooth)
    )
    assert best * 0.9 < ours < min(best * 1.12, plain)


def test_kriging_follows_a_drift_over_dropped_frames():
    times = np.delete(np.arange(60), [7, 20, 21, 33, 50])
    truth = drifting(60)[times]
    gap = blobs(truth.shape)

    def error(times, in_time=True):
        gappy = series(truth, gap, times)
        covariance = kriging.fit(gappy, smooth := biharmonic.biharmonic(gappy))
        return nmse(kriging.kriging(gappy, smooth, covariance if in_time else covariance.in_space()), truth, gap)

    assert error(times) < error(None) < 0.6 * error(times, in_time=False)


def test_interpolation_is_exact_for_a_steady_change_at_uneven_times():
    times = np.array([0, 1, 1.5, 4, 5, 9])
    truth = times[:, None, None, None] * drifting(1)
    gap = blobs(truth.shape, 0.6)
    gap[[0, -1]], gap[3] = False, True
    np.testing.assert_allclose(
        temporal.interpolate(series(truth, gap, times), truth * ~gap[..., None]), truth, atol=1e-5
    )


def test_dineof_finds_a_low_rank():
    truth = np.tensordot(np.random.default_rng(0).normal(size=(60, 3)), drifting(3, memory=0), 1)
    truth += 0.05 * np.random.default_rng(1).normal(size=truth.shape)
    gappy = series(truth, gap := blobs(truth.shape))
    rank = dineof.best_rank(gappy, holdout.like_gaps(np.random.default_rng(0), gappy, 0.05))
    assert rank in (3, 5) and nmse(dineof.dineof(gappy, gappy.values, rank), truth, gap) < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_hidden_cells_take_the_shapes_of_the_gaps(seed):
    random, truth = np.random.default_rng(seed), np.zeros((30, 48, 48, 1))
    large, lone = blobs(truth.shape, 0.15, 4, seed), random.random(truth.shape[:3]) < 0.02
    for gap, depth in ((large, (1.6, 4)), (lone, (1, 1.01))):
        hidden = holdout.like_gaps(random, series(truth, gap), 0.08)
        assert not (hidden & gap).any() and 0.08 <= hidden.sum() / (~gap).sum() < 0.1
        assert depth[0] <= series(truth, hidden).distance[hidden].mean() < depth[1]
    shadow = holdout.like_gaps(random, series(truth, masks.square(8, (48, 48))), 0.05)
    assert shadow.any() and (shadow == shadow[0]).all()
    large[11] = True
    assert (holdout.like_gaps(random, series(truth, large), 0.08) | large).all((1, 2)).sum() >= 2
