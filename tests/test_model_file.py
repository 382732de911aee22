import shutil

import jax
import numpy as np
import pytest
from conftest import ROOT, TINY

import turbjax
from turbjax import InputError, diffusion, storage, training
from turbjax.data.planes import DataSet, Planes
from turbjax.data.sets import SAMPLE
from turbjax.model import FORMAT_VERSION, locate

FIXTURE = ROOT / "tests" / "fixtures" / "model-v1"


def test_a_model_comes_back_whole(tmp_path, bundled):
    bundled.save(tmp_path)
    jax.tree.map(np.testing.assert_array_equal, turbjax.load(tmp_path), bundled)


def plain_sampler(key, model, observation):
    kernel = diffusion.palette(diffusion.dpm_solver(model.denoiser(observation)), observation)
    start = model.context(observation).estimate
    return diffusion.sample(key, kernel, diffusion.even_log_snr(4, -6, 4), model.shape, start)


def test_a_model_of_format_1_gives_the_samples_that_it_did():
    stored = np.load(FIXTURE / "expected.npz")
    out = turbjax.fill(stored["fields"], FIXTURE, method=plain_sampler, samples=2, check=False)
    np.testing.assert_allclose(out.samples, stored["samples"], atol=2e-3)


def test_a_checkpoint_of_format_1_resumes_to_the_model_that_it_did(tmp_path):
    workdir = shutil.copytree(FIXTURE.with_name("checkpoint-v1"), tmp_path / "run")
    stored = np.load(workdir / "expected.npz")
    planes = Planes(stored["train"], np.arange(8))
    data = DataSet(planes, planes, planes, stored["power"])
    settings = training.Settings(rate=0.02, batch=4, warmup_steps=1, validation_fields=4)
    model = training.train_diffusion(
        training.initial_model(data, TINY, seed=1), data, workdir, training.Budget(steps=30), settings
    )
    np.testing.assert_allclose(
        turbjax.fill(stored["fields"], model, method=plain_sampler, samples=2, check=False).samples,
        stored["samples"],
        atol=2e-3,
    )


@pytest.mark.parametrize("keep", [0, 10, 5000, -40])
def test_a_truncated_model_is_named(tmp_path, keep):
    (tmp_path / "model.npz").write_bytes((FIXTURE / "model.npz").read_bytes()[:keep])
    with pytest.raises(InputError, match=r"model\.npz is damaged"):
        turbjax.load(tmp_path)


def test_a_later_format_and_another_kind_are_refused(tmp_path):
    storage.write_archive(tmp_path / "model.npz", "model", FORMAT_VERSION + 1, {}, {})
    with pytest.raises(InputError, match="upgrade turbjax"):
        turbjax.load(tmp_path)
    shutil.copy(SAMPLE, tmp_path / "model.npz")
    with pytest.raises(InputError, match="is a sample"):
        turbjax.load(tmp_path)


def test_a_pickle_is_never_loaded(tmp_path):
    np.savez(tmp_path / "model.npz", header=np.array([print], object))
    with pytest.raises(InputError, match="damaged"):
        turbjax.load(tmp_path)


def test_a_failed_write_leaves_the_older_file(tmp_path):
    storage.write_text(tmp_path / "file", "old")
    with pytest.raises(OSError, match="full"), storage.atomic(tmp_path / "file") as scratch:
        scratch.write_text("ne")
        raise OSError("the disk is full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_bundled_files_stay_small():
    assert locate("rotating").stat().st_size <= 10e6
    assert SAMPLE.stat().st_size <= 6e6
