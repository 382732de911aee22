"""Every sampler against Gaussian data, whose ideal denoiser and conditional distribution are known."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import conditional, gaussian_covariance, gaussian_fields, gaussian_power

from turbjax import Observation, diffusion, masks

KEY = jax.random.key(0)
COVARIANCE = gaussian_covariance(8)
GAP = masks.square(4, (8, 8))
TRUTH = gaussian_fields(1, 8, seed=3)
WEIGHTS, GAP_COVARIANCE = conditional(COVARIANCE, GAP)
GAP_MEAN = WEIGHTS @ TRUTH[0, ~GAP, 0]
STOCHASTIC_DPM = functools.partial(diffusion.dpm_solver, eta=1.0)


def white_denoiser(x, level, variance=0.5):
    return level.alpha * variance * x / (level.alpha**2 * variance + level.sigma**2)


def ideal_denoiser(mean, covariance):
    variances, axes = (jnp.asarray(part, jnp.float32) for part in np.linalg.eigh(covariance))

    def denoise(x, level):
        along = white_denoiser(axes.T @ (x.ravel() - level.alpha * mean), level, variances.clip(0))
        return (mean + axes @ along).reshape(x.shape)

    return denoise


def gap_samples(kernel, levels, count=4096):
    drawn = jax.jit(jax.vmap(lambda key: diffusion.sample(key, kernel, levels, (8, 8, 1))))(
        jax.random.split(KEY, count)
    )
    np.testing.assert_array_equal(drawn[0][~GAP], TRUTH[0][~GAP])
    return np.asarray(drawn)[:, GAP, 0]


@pytest.mark.parametrize(("make", "order"), [(diffusion.ddim, 1), (diffusion.dpm_solver, 2)])
def test_deterministic_kernels_converge_at_their_order(make, order):
    def error(steps):
        levels = diffusion.level_at(jnp.linspace(-6, 3, steps + 1))
        deviation = jnp.sqrt(0.5 * levels.alpha**2 + levels.sigma**2)
        start = levels.sigma[0] * jax.random.normal(jax.random.split(KEY, steps + 1)[0], (1, 1, 1))
        end = diffusion.sample(KEY, make(white_denoiser), levels, (1, 1, 1))
        return abs((end / start).item() - deviation[-1] / deviation[0])

    assert np.log2(error(64) / error(128)) == pytest.approx(order, abs=0.2)


@pytest.mark.parametrize(("make", "order"), [(diffusion.ddpm, 1), (STOCHASTIC_DPM, 2)])
def test_stochastic_kernels_find_the_variance_at_their_order(make, order):
    def error(steps):
        levels = diffusion.even_log_snr(steps, -10, 10)
        return abs(diffusion.sample(KEY, make(white_denoiser), levels, (1024, 1024, 1)).var() / 0.5 - 1)

    assert np.log2(error(40) / error(80)) == pytest.approx(order, abs=0.35)


def test_the_ancestral_step_is_the_papers_equation():
    levels, x = diffusion.linear_beta(), jax.random.normal(jax.random.key(1), (4, 4, 1))
    level, following = (diffusion.Level(levels.alpha[n], levels.sigma[n]) for n in (800, 801))
    beta = np.linspace(1e-4, 0.09, 1000)[199]
    noise = (x - level.alpha * white_denoiser(x, level)) / level.sigma
    mean = (x - beta * noise / level.sigma) / np.sqrt(1 - beta)
    expected = mean + np.sqrt(beta) * following.sigma / level.sigma * jax.random.normal(KEY, x.shape)
    stepped = diffusion.ddpm(white_denoiser).step(KEY, diffusion.State(x), level, following)
    np.testing.assert_allclose(stepped.x, expected, atol=2e-5)


@pytest.mark.parametrize("make", [diffusion.ddim, diffusion.ddpm, diffusion.dpm_solver, STOCHASTIC_DPM])
def test_palette_draws_the_conditional_distribution(make):
    mean, covariance = TRUTH.ravel().copy(), np.zeros_like(COVARIANCE)
    mean[GAP.ravel()], covariance[np.ix_(GAP.ravel(), GAP.ravel())] = GAP_MEAN, GAP_COVARIANCE
    kernel = diffusion.palette(make(ideal_denoiser(mean, covariance)), Observation(TRUTH, GAP).take(0))
    coarse, fine = (gap_samples(kernel, diffusion.even_log_snr(steps, -10, 8)) for steps in (5, 128))
    errors = [
        np.linalg.norm(np.cov(drawn.T) - GAP_COVARIANCE) / np.linalg.norm(GAP_COVARIANCE) for drawn in (coarse, fine)
    ]
    assert errors[1] < min(0.1, errors[0] / 2)
    np.testing.assert_allclose(fine.mean(0), GAP_MEAN, atol=0.05)


@pytest.mark.parametrize("make", [diffusion.ddpm, STOCHASTIC_DPM])
def test_repaints_bias_falls_with_its_passes(make):
    kernel = diffusion.repaint(make(ideal_denoiser(0.0, COVARIANCE)), Observation(TRUTH, GAP).take(0))
    schedules = (diffusion.resample(diffusion.even_log_snr(32), 2, repeats) for repeats in (1, 3, 10))
    bias = [
        np.linalg.norm(gap_samples(kernel, each).mean(0) - GAP_MEAN) / np.linalg.norm(GAP_MEAN) for each in schedules
    ]
    assert bias[0] > bias[1] > bias[2]
    assert bias[2] < min(0.15, bias[0] / 2)


@pytest.mark.parametrize("log_snr", [-4.0, 0.0, 4.0])
def test_harmonising_the_ideal_denoiser_gives_the_conditional_one(log_snr):
    level, power = diffusion.level_at(log_snr), gaussian_power(8)[:, :5, None]
    x = diffusion.noise(KEY, TRUTH[0], level)
    clean = diffusion.harmonise(ideal_denoiser(0.0, COVARIANCE), Observation(TRUTH, GAP).take(0), power, 50)(x, level)
    np.testing.assert_allclose(clean[GAP, 0], ideal_denoiser(GAP_MEAN, GAP_COVARIANCE)(x[GAP, 0], level), atol=1e-3)
    np.testing.assert_allclose(clean[~GAP], TRUTH[0][~GAP], atol=1e-5)


def test_repaint_noises_the_measurements_to_the_level_of_the_step():
    seen, gap = [], masks.square(2, (200, 200))
    observation = Observation(np.full((1, 200, 200, 1), 4.0), gap).take(0)
    kernel = diffusion.repaint(diffusion.ddim(lambda x, level: seen.append(x[~gap]) or x), observation)
    level = diffusion.level_at(0.0)
    with jax.disable_jit():
        kernel.step(KEY, kernel.init(jnp.zeros((200, 200, 1))), level, diffusion.level_at(3.0))
    assert (seen[0].mean(), seen[0].std()) == pytest.approx((4 * 0.5**0.5, 0.5**0.5), abs=0.01)


def test_a_multistep_kernel_forgets_its_history_at_a_jump():
    kernel = diffusion.with_jumps(diffusion.dpm_solver(white_denoiser))
    high, low = diffusion.level_at(-2.0), diffusion.level_at(0.0)
    jumped = kernel.step(KEY, kernel.step(KEY, kernel.init(jnp.ones((2, 2, 1))), high, low), low, high)
    first_order = diffusion.ddim(white_denoiser).step(KEY, diffusion.State(jumped.x), high, low)
    np.testing.assert_allclose(kernel.step(KEY, jumped, high, low).x, first_order.x, atol=1e-6)


def test_extremes_survive_unless_the_clamp_is_asked_for():
    wide, levels = functools.partial(white_denoiser, variance=4.0), diffusion.even_log_snr(16)
    assert diffusion.sample(KEY, diffusion.ddim(wide), levels, (32, 32, 1)).max() > 4
    assert diffusion.sample(KEY, diffusion.ddim(diffusion.clamp(wide)), levels, (32, 32, 1)).max() == 1


def test_guidance_leans_away_from_the_weak_denoiser_at_high_noise_only():
    guided = diffusion.guide(lambda x, level: 3 * x, lambda x, level: x, strength=0.5, until=1.0)
    assert [float(guided(1.0, diffusion.level_at(log_snr))) for log_snr in (0.0, 2.0)] == [4, 3]


def test_the_loss_counts_the_gap_alone():
    level, clean = diffusion.level_at(1.0), jnp.asarray(TRUTH[0])
    off = functools.partial(
        diffusion.denoising_loss, KEY, lambda x, level: clean + jnp.where(GAP, 1, 9)[..., None], clean
    )
    assert off(GAP, level, "v") == pytest.approx(0.5 * (1 + np.e), rel=1e-5)
    assert off(GAP, level, "noise") == pytest.approx(0.5 * np.e, rel=1e-5)
