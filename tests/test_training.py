import dataclasses
import json
import signal

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import TINY, gaussian_fields

import turbjax
from turbjax import InputError, methods, storage, training
from turbjax.data.augment import augment
from turbjax.data.planes import Planes
from turbjax.suitability import require_suitable
from turbjax.training import Augmentation, Budget, Settings, loop, monitor

SETTINGS = Settings(rate=0.05, batch=6, warmup_steps=1, validation_fields=6, weight_decay=0.0)


def averaging(loss=None):
    """A task whose answer is the data's mean."""

    def squared(params, key, field):
        return {"loss": jnp.mean((params["mean"] + 0.1 * jax.random.normal(key) - field) ** 2)}

    fields = 1 + gaussian_fields(64, 8) / 10
    return loop.Task({"mean": np.zeros(3, np.float32)}, loss or squared, squared, fields, fields)


def optimised(workdir, settings=SETTINGS, budget=Budget(steps=80), task=None):
    published = []
    with loop.claimed(workdir, {}, settings, budget):
        loop.optimise(task or averaging(), settings, budget, workdir, lambda *result: published.append(result))
    return published[-1]


@pytest.mark.parametrize("changes", [{}, {"optimiser": "adam", "momentum": 0.5, "average": 0.5}])
def test_the_loop_finds_a_known_minimum_and_draws_curves(tmp_path, changes):
    params, progress = optimised(tmp_path, dataclasses.replace(SETTINGS, **changes))
    np.testing.assert_allclose(params["mean"], 1, atol=0.08)
    assert progress.steps == 80
    assert b"train/loss" in b"".join(file.read_bytes() for file in (tmp_path / "curves").iterdir())


def interrupt_at(monkeypatch, step):
    stepped = monitor.Monitor.stepped

    def interrupting(self, steps, *rest):
        stepped(self, steps, *rest)
        if steps == step:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(monitor.Monitor, "stepped", interrupting)


def test_an_interrupted_run_resumes_bit_for_bit(tmp_path, monkeypatch, capsys):
    undisturbed, _ = optimised(tmp_path / "whole")
    interrupt_at(monkeypatch, 30)
    with pytest.raises(KeyboardInterrupt):
        optimised(tmp_path / "parts")
    np.testing.assert_array_equal(optimised(tmp_path / "parts")[0]["mean"], undisturbed["mean"])
    assert "from step 30" in capsys.readouterr().out


def test_a_checkpoint_of_four_devices_resumes_on_two(tmp_path, monkeypatch):
    undisturbed, _ = optimised(tmp_path / "whole")
    interrupt_at(monkeypatch, 30)
    with pytest.raises(KeyboardInterrupt):
        optimised(tmp_path / "parts")
    monkeypatch.setattr(turbjax.parallel, "device_count", lambda: 2)
    np.testing.assert_allclose(optimised(tmp_path / "parts")[0]["mean"], undisturbed["mean"], atol=1e-5)


def test_a_budget_in_minutes_ends(tmp_path):
    assert optimised(tmp_path, budget=Budget(minutes=0.005))[1].seconds >= 0.3


def test_another_runs_workdir_is_refused(tmp_path):
    optimised(tmp_path)
    with pytest.raises(InputError, match="other rate"):
        optimised(tmp_path, dataclasses.replace(SETTINGS, rate=0.1))
    with storage.exclusive(tmp_path), pytest.raises(InputError, match="in use"):
        optimised(tmp_path)


def test_a_model_from_elsewhere_is_not_overwritten(tmp_path, bundled):
    bundled.save(tmp_path)
    with pytest.raises(InputError, match="already holds a model"):
        optimised(tmp_path)


def test_a_diverging_loss_stops_the_run(tmp_path):
    with pytest.raises(InputError, match="diverged"):
        optimised(tmp_path, task=averaging(lambda params, key, field: {"loss": jnp.log(params["mean"] - 1).sum()}))


@pytest.fixture(scope="module")
def skewed(toy_data):
    """Fields that are not Gaussian, so that there is something to learn."""
    parts = [Planes(np.abs(planes.fields - 5), planes.snapshot) for planes in toy_data[:3]]
    return type(toy_data)(*parts, turbjax.spectral.mean_power(parts[0].fields - parts[0].fields.mean()))


def test_an_untrained_network_is_the_gaussian_sampler(toy_data):
    model = training.initial_model(toy_data, TINY).replace(supports=("palette",))
    samplers = methods.Palette(), methods.kriging_member
    ours, exact = (
        turbjax.evaluate(methods.reconstructor(each, model, 8), toy_data.test, 12).scores for each in samplers
    )
    assert ours["mean_nmse"] == pytest.approx(exact["mean_nmse"], rel=0.05)


def test_four_distilled_steps_follow_the_accurate_sampler(toy_data, tmp_path):
    """Untrained, the denoiser is linear, so the filters can stand for all the steps that they skip."""
    model = training.initial_model(toy_data, TINY).replace(supports=("palette",))
    methods.distil(model, toy_data.train, 64).save(tmp_path)
    short, long, naive = (
        turbjax.evaluate(methods.reconstructor(sampler, turbjax.load(tmp_path), 8), toy_data.test, 12, 128).scores
        for sampler in (methods.Palette(), methods.distillation.TEACHER, methods.Palette(steps=4))
    )
    assert short["mean_nmse"] == pytest.approx(long["mean_nmse"], rel=0.05)
    assert abs(short["spread_skill"] - long["spread_skill"]) < 0.04 < abs(naive["spread_skill"] - long["spread_skill"])


def test_diffusion_training_lowers_the_held_out_loss_and_the_model_fills(tmp_path, skewed):
    start, figures = training.initial_model(skewed, TINY), []
    settings = Settings(rate=0.01, batch=16, warmup_steps=5, validation_fields=256)
    for steps in (1, 300):
        model = training.train_diffusion(start, skewed, tmp_path / str(steps), Budget(steps=steps), settings)
        figures.append(json.loads(model.record)["validation"])
    assert figures[1]["denoising"] < 0.99 * figures[0]["denoising"]
    assert figures[1]["spread"] < figures[0]["spread"]
    gappy = np.where(turbjax.masks.square(6, (16, 16)), np.nan, skewed.test.fields[:2, ..., 0])
    assert np.isfinite(turbjax.fill(gappy, tmp_path / "300", samples=2).mean).all()
    # Starting the finished run again keeps what was added to its model.
    model.replace(shortcut={"fields": np.array(16)}).save(tmp_path / "300")
    assert training.train_diffusion(start, skewed, tmp_path / "300", Budget(steps=300), settings).shortcut


def test_a_gan_starts_from_a_diffusion_model_and_its_generator_learns_to_fool(tmp_path, toy_data):
    start = training.initial_model(toy_data, TINY)
    generator = training.initial_model(
        toy_data, {"name": "generator", "widths": (8,), "depths": (0,)}, start=start, seed=1
    )
    jax.tree.map(np.testing.assert_array_equal, generator.params["estimator"], start.params["estimator"])
    settings, figures = Settings(rate=0.005, momentum=0.5, batch=16, warmup_steps=1, validation_fields=64), []
    for weight in (0.0, 3.0):
        arguments = Budget(steps=120), settings, training.Adversarial(8, weight), Augmentation()
        gan = training.train_gan(generator, toy_data, tmp_path / str(weight), *arguments)
        figures.append(json.loads(gan.record)["validation"])
    assert (gan.supports, gan.gap) == (("gan",), 8)
    assert figures[0]["discriminator"] < min(0.5, figures[1]["discriminator"])
    assert figures[0]["error"] < figures[1]["error"]


def test_a_model_on_the_papers_scaling_accepts_its_own_data(sample):
    network = {"name": "generator", "widths": (8,), "depths": (0,)}
    model = training.initial_model(sample, network, scaling="range")
    require_suitable(model, turbjax.Observation(sample.validation.fields, turbjax.masks.square(40)))
    assert model.power[0, 0, 0] / 64**2 == pytest.approx(
        model.scaling.standardise(sample.train.fields).mean() ** 2, rel=0.01
    )


def test_mixed_precision_keeps_float32_weights_and_nearly_the_same_answer(bundled, sample):
    half = bundled.replace(network=bundled.network.clone(dtype=jnp.bfloat16))
    x, level = bundled.scaling.standardise(sample.train.fields[0]), turbjax.diffusion.level_at(0.0)
    denoise = jax.jit(lambda model: model.denoiser()(x, level))
    assert denoise(half).dtype == jnp.float32
    assert 0 < np.abs(denoise(half) - denoise(bundled)).mean() < 0.01


def test_a_field_is_mirrored_only_when_it_is_tagged():
    field = jnp.zeros((8, 8, 1)).at[0, 0].set(3).at[0, 1].set(2).at[1, 0].set(1)
    settings, keys = Augmentation(quarter_turns=True, mirror=0.5), jax.random.split(jax.random.key(0), 64)
    variants, tags = jax.vmap(lambda key: augment(key, field, 0.0, settings))(keys)
    for variant, tag in zip(np.asarray(variants)[..., 0], tags[:, 0], strict=True):
        corner, along, up = (np.argwhere(variant == value)[0] for value in (3, 2, 1))
        assert np.linalg.det([(up - corner + 4) % 8 - 4, (along - corner + 4) % 8 - 4]) == (-1 if tag else 1)
    assert 0 < tags.mean() < 1
