import jax
import numpy as np
import pytest

from turbjax import InputError, diffusion


def test_linear_betas_are_recovered_from_the_levels():
    signal = diffusion.linear_beta().alpha[::-1].astype(float) ** 2
    np.testing.assert_allclose(1 - signal[1:] / signal[:-1], np.linspace(1e-4, 0.09, 1000), atol=1e-6)


@pytest.mark.parametrize("steps", [1, 2, 17])
def test_a_schedule_reaches_both_ends(steps):
    levels = diffusion.even_log_snr(steps, -8, 6)
    assert levels.log_snr[0] == pytest.approx(-8, abs=1e-5)
    assert (levels.alpha[-1], levels.sigma[-1]) == (1, 0)
    assert diffusion.evaluations(levels) == steps
    np.testing.assert_allclose(levels.alpha**2 + levels.sigma**2, 1, atol=1e-6)


def test_resampling_goes_back_and_forth():
    levels = diffusion.from_log_snr([-4, -3, -2, -1, 0])
    visited = diffusion.resample(levels, jump=2, repeats=2).log_snr[:-1]
    np.testing.assert_allclose(visited, [-4, -3, -2, -4, -3, -2, -1, 0, -2, -1, 0], atol=1e-5)
    assert diffusion.evaluations(diffusion.resample(levels, 2, 3, until=-2.5)) == 9


def test_the_papers_resampling_takes_ten_times_its_steps():
    assert diffusion.evaluations(diffusion.resample(diffusion.linear_beta(), 10, 10)) == 9910


@pytest.mark.parametrize("log_snrs", [[], [1, 0], [0, 0], [0, np.inf]])
def test_impossible_levels_are_refused(log_snrs):
    with pytest.raises(InputError, match="rising"):
        diffusion.from_log_snr(log_snrs)


def test_two_forward_moves_make_the_same_distribution_as_one():
    low, high = diffusion.level_at(2.0), diffusion.level_at(-1.0)
    first, second = jax.random.split(jax.random.key(0))
    x = diffusion.renoise(second, diffusion.noise(first, np.full((400, 400, 1), 3.0), low), low, high)
    assert x.mean() == pytest.approx(3 * high.alpha.item(), abs=0.01)
    assert x.std() == pytest.approx(high.sigma.item(), abs=0.01)
