import jax
import numpy as np
import pytest
from conftest import gaussian_fields, run_python

from turbjax import InputError, Observation, diffusion, masks

FIELDS, GAP = gaussian_fields(11, 8), masks.square(4, (8, 8))


def sampler(key, model, observation):
    kernel = diffusion.repaint(diffusion.ddpm(lambda x, level: model * level.alpha * x), observation)
    return diffusion.sample(key, kernel, diffusion.resample(diffusion.even_log_snr(4), 2, 2), (8, 8, 1))


def drawn(observation=Observation(FIELDS, GAP), members=3, chunk=None, seed=0):
    return diffusion.draw(jax.random.key(seed), sampler, 0.9, observation, members, chunk)


@pytest.mark.parametrize("chunk", [1, 2, 64])
def test_the_chunk_size_changes_nothing(chunk):
    np.testing.assert_allclose(drawn(chunk=chunk), drawn(), atol=1e-5)


def test_four_devices_give_what_one_does(tmp_path):
    assert jax.local_device_count() == 4
    program = "import sys, numpy, runpy; sys.path[:0] = ['tests']; import jax; jax.config.update = lambda *_: None; "
    program += "import test_driver; assert jax.device_count() == 1; numpy.save(sys.argv[1], test_driver.drawn())"
    run_python("-c", program, tmp_path / "one.npy", devices=1)
    np.testing.assert_allclose(np.load(tmp_path / "one.npy"), drawn(), atol=1e-5)


def test_noise_follows_the_index_and_the_member():
    whole = drawn()
    np.testing.assert_allclose(drawn(Observation(FIELDS[7:], GAP, first=7), members=2), whole[:2, 7:], atol=1e-5)
    assert len(np.unique(whole[:, :, 4, 4])) == 33
    assert not np.allclose(drawn(seed=1), whole)


def test_a_sampler_of_the_wrong_shape_is_named():
    with pytest.raises(InputError, match=r"shape \(8, 8\)"):
        diffusion.draw(jax.random.key(0), lambda key, model, seen: seen.values[..., 0], 0.0, Observation(FIELDS, GAP))


def test_an_observation_holds_nothing_of_the_gap():
    other = np.where(GAP[..., None], 99, FIELDS)
    jax.tree.map(np.testing.assert_array_equal, Observation(FIELDS, GAP), Observation(other, GAP))
