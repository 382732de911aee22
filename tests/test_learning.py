import json
import shutil

import jax
import numpy as np
import pytest
import xarray
from conftest import ROOT, blobs, drifting, erased, nmse

import turbjax
from turbjax import InputError, UnsuitableModel, cli, suitability
from turbjax.auto import candidates, trial
from turbjax.classical import kriging
from turbjax.data import augment
from turbjax.methods import tiled
from turbjax.nn.residual import ResidualNet
from turbjax.residual import Base
from turbjax.training import gappy


def flow(count, rows=32, columns=32, seed=0):
    """Two plateaus with steep steps between them, which kriging cannot know."""
    return 10 + np.tanh(3 * drifting(count, rows, columns, seed=seed, memory=0.5))


NEW = flow(8, 40, 56, seed=5)
GAP = blobs(NEW.shape, seed=6)


@pytest.fixture(scope="module")
def workdir(tmp_path_factory):
    folder, truth = tmp_path_factory.mktemp("learnt"), flow(100)
    np.save(folder / "gappy.npy", erased(truth, blobs(truth.shape))[..., 0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gappy, "ResidualNet", lambda components: ResidualNet(components, (24,), (1,), 8))
        patch.setattr(gappy, "VALUES_A_MINUTE", 1_500_000)
        cli.main(
            ["train", str(folder / "gappy.npy"), "-o", str(folder / "model"), "--steps=200", "--symmetries=mirror_y"]
        )
    return folder / "model"


@pytest.fixture(scope="module")
def model(workdir):
    return turbjax.load(workdir)


def test_the_saved_model_fills_new_fields_of_another_size_better_than_its_base(model):
    out = turbjax.fill(erased(NEW, GAP), model)
    untrained = turbjax.fill(
        erased(NEW, GAP), model.replace(params=jax.tree.map(np.zeros_like, model.params)), check=False
    )
    assert nmse(out.mean, NEW, GAP) < nmse(untrained.mean, NEW, GAP)
    assert turbjax.metrics.score(out.samples, NEW, GAP, periodic=False)["spread_skill"] == pytest.approx(1, abs=0.2)
    assert all(each[~GAP].tobytes() == NEW[~GAP].tobytes() for each in (out.mean, *out.samples))


def test_tiles_leave_no_seams(model, monkeypatch):
    whole = turbjax.fill(erased(NEW, GAP)[:2], model, check=False)
    monkeypatch.setattr(tiled, "TILE", 40)
    in_tiles = turbjax.fill(erased(NEW, GAP)[:2], model, check=False)
    differences = (in_tiles.samples - whole.samples)[:, GAP[:2]] / whole.std[GAP[:2]]
    assert 0 < differences.std() < 0.15


def test_sound_fields_are_accepted_however_little_is_measured(model):
    for seed in range(12):
        truth = flow(1, 40, 56, seed=10 + seed)
        gap = blobs(truth.shape, (0.02, 0.3, 0.7, 0.97)[seed % 4], (0.1, 2, 5)[seed % 3], seed)
        assert np.isfinite(turbjax.fill(erased(truth, gap), model).samples).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda u: 100 * u,
        lambda u: u + 273,
        lambda u: 10 + (u - 10) / 30,
        lambda u: np.random.default_rng(0).permutation(u.ravel()).reshape(u.shape),
    ],
)
def test_other_units_and_other_flows_are_refused(model, change):
    with pytest.raises(UnsuitableModel, match="does not suit"):
        turbjax.fill(erased(change(NEW), GAP), model)


def test_what_it_cannot_do_is_refused(model):
    fields = erased(NEW, GAP)
    with pytest.raises(UnsuitableModel, match="barely trained"):
        turbjax.fill(fields, model.replace(record=json.dumps({"steps": suitability.FEWEST_STEPS - 1})))
    with pytest.raises(UnsuitableModel, match=r"\(any, any, 1\)"):
        turbjax.fill(np.concatenate([fields, fields], -1), model)
    with pytest.raises(UnsuitableModel, match="only palette"):
        turbjax.fill(fields, model, method="repaint")
    with pytest.raises(UnsuitableModel, match="not for generate"):
        turbjax.generate(model)
    with pytest.raises(InputError, match="measured cells"):
        turbjax.train(fields[0, :8, :8, 0])


def test_the_command_fills_with_it_and_training_does_not_overwrite_it(workdir, model, tmp_path):
    np.save(tmp_path / "new.npy", erased(NEW, GAP)[..., 0])
    cli.main(["fill", str(tmp_path / "new.npy"), "-o", str(tmp_path / "filled.nc"), "--model", str(workdir)])
    filled = xarray.load_dataset(tmp_path / "filled.nc")
    np.testing.assert_array_equal(filled.value_samples, turbjax.fill(erased(NEW, GAP)[..., 0], model).samples)
    shutil.copy(workdir / "model.npz", tmp_path)
    with pytest.raises(InputError, match="already holds a model"):
        turbjax.train(erased(NEW, GAP), tmp_path, steps=1)


def test_a_resumed_run_kriges_nothing_twice_and_trains_on_the_same_examples(tmp_path, monkeypatch):
    fills, examples, krige = [], [], kriging._solve

    def killed(task, *_):
        examples.append(task.train[np.arange(0, len(task.train), 5000)])
        with pytest.raises(InputError, match="in use"):
            turbjax.train(erased(NEW, GAP), tmp_path, steps=1)
        raise KeyboardInterrupt

    monkeypatch.setattr(kriging, "_solve", lambda *arguments: fills.append(len(examples)) or krige(*arguments))
    monkeypatch.setattr(gappy, "_initial", lambda *_: {})
    monkeypatch.setattr(gappy, "optimise", killed)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            turbjax.train(erased(NEW, GAP), tmp_path, steps=1)
    assert set(fills) == {0}
    np.testing.assert_array_equal(*examples)


def test_a_change_is_cut_to_the_part_that_helps():
    """The three components' changes are exact, twice too large, and harmful."""
    error = np.random.default_rng(0).normal(size=(1000, 3))
    change = error * [1, 2, -1]
    sizes = {"error": error - change, "base": error, "change": change, "expected": 2 * error, "member": error}
    figures = {f"{name}_{n}": np.mean(values[:, n] ** 2) for name, values in sizes.items() for n in range(3)}
    base, share = gappy.calibrated(Base(None, 0, np.ones(3), np.ones(3)), figures)
    np.testing.assert_allclose([base.change_gain, base.spread_gain], [[1, 0.5, 0], [0, 0, 0.5]], atol=1e-4)
    assert share == pytest.approx(1 / 3, abs=0.03)


def test_a_finished_run_leaves_no_prepared_fills(workdir):
    assert {file.name for file in workdir.iterdir()} <= {"model.npz", "training.json", "checkpoints", "curves", ".lock"}


def test_a_network_joins_the_trial_when_there_is_enough_data(model, monkeypatch):
    monkeypatch.setattr(trial, "DIFFUSION_CELLS", 5000)
    monkeypatch.setattr(candidates, "diffusion", lambda *_: candidates.on_model(model))
    scores = turbjax.fill(erased(NEW, GAP)).report.scores
    assert scores["diffusion"] == pytest.approx(scores["kriging_in_time"], rel=0.15)  # So small a net adds little.
    out = turbjax.fill(erased(NEW, GAP), method="diffusion")
    assert out.report.weights == {"diffusion": pytest.approx(1)}
    assert turbjax.metrics.score(out.samples, NEW, GAP, periodic=False)["spread_skill"] == pytest.approx(1, abs=0.25)
    assert "lack of time" in str(turbjax.fill(erased(NEW, GAP), minutes=0.5).report)


def test_a_stored_model_of_any_grid_gives_the_same_samples():
    stored = ROOT / "tests" / "fixtures" / "gappy-model-v1"
    with np.load(stored / "samples.npz") as expected:
        np.testing.assert_allclose(
            turbjax.fill(expected["fields"], stored, samples=2, check=False).samples, expected["samples"], atol=5e-3
        )


@pytest.mark.parametrize(
    "change",
    [
        lambda f: augment.quarter_turn(f, True),
        lambda f: augment.mirror(f, 0, True),
        lambda f: augment.mirror(f, 1, True),
    ],
)
def test_a_source_is_unchanged_by_turns_and_mirrors(change):
    y, x = np.indices((5, 5)) - 2.0
    source = np.stack([x, y, np.hypot(x, y)], -1)
    np.testing.assert_allclose(change(source), source, atol=1e-6)
