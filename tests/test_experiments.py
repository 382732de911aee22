import functools
import json
import re

import jax
import numpy as np
import pytest
from conftest import ROOT, run_python

import turbjax
import turbjax.evaluation
from configs import base, gan, palette, palette_per_gap, paper_palette, paper_repaint
from experiments import cell, train
from turbjax import diffusion, methods
from turbjax.model import Scaling, initialise
from turbjax.nn import registry

OWN_CONFIG = """
from configs.base import base

def get_config(gap=None):
    config = base("mine:fit", gap, members=1, fields=20, level=2.7)
    config.name = "<b>$flat"
    return config
"""
OWN_METHOD = """
import numpy as np

def fit(key, data, job, level):
    return lambda key, observation: np.where(observation.gap[..., None], level, observation.values)[None]
"""


def test_repaint_writes_scores_and_pictures(tmp_path):
    done = run_python(
        "-m", "experiments.main", "--config=configs/repaint.py:24", "--config.fields=20", f"--workdir={tmp_path}"
    )
    result = json.loads((tmp_path / "metrics.json").read_text())
    assert "rest on 20 " in done.stdout
    assert (result["gap"], result["fields"]) == (24, 20)
    assert result["baselines"]["kriging"]["scores"]["nmse"] < result["scores"]["nmse"] < 1.2
    assert json.loads((tmp_path / "config.json").read_text())["method"] == "repaint"
    assert len(list(tmp_path.glob("*.png"))) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config=configs/palette.py:64"], "from 1 to 63"),
        (["--config=configs/palette.py:wide"], "side of the gap"),
        (["--config=configs/palette.py", "--config.model=absent"], "no model at absent"),
        (["--config=configs/palette.py", "--config.memers=3"], "memers"),
        (["--config=configs/kriging.py", "--mode=train"], "no network"),
    ],
)
def test_a_mistake_ends_in_one_line(arguments, message):
    done = run_python("-m", "experiments.main", *arguments, check=False)
    assert done.returncode == 1
    assert message in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_a_sweep_takes_a_users_method_and_reruns_only_what_changed(tmp_path):
    (tmp_path / "own.py").write_text(OWN_CONFIG)
    (tmp_path / "mine.py").write_text(OWN_METHOD)
    arguments = "-m", "experiments.sweep", "--methods=own.py,kriging_ensemble,gan", "--gaps=8", "--fields=20"

    def states():
        return re.findall(r"gap 8: (done|kept|left out)", run_python(*arguments, cwd=tmp_path).stdout)

    assert states() == ["done", "done", "left out"]
    (tmp_path / "mine.py").write_text(OWN_METHOD + "# changed")
    assert states() == ["done", "kept", "left out"]
    page = (tmp_path / "runs/benchmark/report.html").read_text()
    assert "&lt;b&gt;$flat" in page
    assert "<b>" not in page
    assert page.count('src="data:image/png') == page.count("src=") == len(list(tmp_path.rglob("*.pdf"))) == 12


@pytest.mark.parametrize("path", ["memers", "data.pth", "options.stpes", "train.strat", "train.settings.rte"])
def test_a_key_that_a_config_file_misspells_is_named(tmp_path, sample, path):
    config, (*parents, key) = palette.get_config(), path.split(".")
    functools.reduce(getattr, parents, config)[key] = 3
    with pytest.raises(turbjax.InputError, match=f"has no key '{key}'"):
        if "train" in parents:
            train.run(base.require_known(config), sample, tmp_path)
        else:
            cell.evaluate(base.require_known(config), sample)


def test_a_cells_fingerprint_follows_its_config_and_model(tmp_path, bundled):
    config = palette_per_gap.get_config("24")
    config.model = str(tmp_path)
    bundled.save(tmp_path)
    stamps = [cell.fingerprint(config), cell.fingerprint(config)]
    config.options.steps += 1
    stamps.append(cell.fingerprint(config))
    bundled.replace(power=2 * bundled.power).save(tmp_path)
    assert len({*stamps, cell.fingerprint(config)}) == 3


def test_overriding_the_gap_leaves_nothing_stale():
    config = gan.get_config()
    config.gap = 62
    assert turbjax.load(cell.for_gap(config.model, config)).gap == config.train.objective.gap == 62


@pytest.mark.parametrize("gap", ["24", "40", "62"])
def test_the_kept_generators_are_no_straw_men(sample, gap):
    config = gan.get_config(gap)
    config.update(fields=64)
    config.data.part = "validation"
    scores = cell.evaluate(config, sample).scores
    assert scores["nmse"] < 1.2
    assert scores["grad_jsd"] < 0.03


def test_the_papers_network_has_the_papers_size(sample):
    network = registry.build(paper_palette.get_config().train.network)
    shapes = jax.eval_shape(lambda key: initialise(key, network, (64, 64, 1), sample.power), jax.random.key(0))
    assert sum(leaf.size for leaf in jax.tree.leaves(shapes)) == 62_637_889
    assert diffusion.evaluations(methods.RePaint(**paper_repaint.get_config().options).levels()) == 9910


def test_the_papers_preset_trains_and_samples_when_shrunk(tmp_path, toy_data):
    config = paper_palette.get_config("8")
    config.update(model=str(tmp_path), fields=4)
    config.train.network.update(width=32, multipliers=(1,), blocks=1)
    config.train.budget.steps = 2
    config.train.settings.update(batch=4, validation_fields=4)
    config.options.steps = 20
    train.run(config, toy_data, tmp_path)
    filled = cell.evaluate(config, toy_data).curves["samples"][..., turbjax.masks.square(8, (16, 16)), :]
    assert (filled.min(), filled.max()) == pytest.approx((toy_data.train.fields.min(), toy_data.train.fields.max()))
    assert turbjax.load(tmp_path).scaling == Scaling.fit(toy_data.train.fields, "range")


def test_an_evaluation_resumes_bit_for_bit(tmp_path, toy_data, monkeypatch):
    monkeypatch.setattr(turbjax.evaluation, "PROGRESS_SECONDS", -1)
    asked = []

    def reconstruct(key, observation):
        asked.append(len(observation.index))
        if asked == [4, 64, 64, 64]:
            raise KeyboardInterrupt
        return observation.values[None] + observation.index[:, None, None, None] / 50

    arguments = reconstruct, toy_data.test, 8, 200, 0
    with pytest.raises(KeyboardInterrupt):
        turbjax.evaluate(*arguments, tmp_path / "progress.npz")
    resumed = turbjax.evaluate(*arguments, tmp_path / "progress.npz")
    assert asked[4:] == [4, 64, 8]
    whole = turbjax.evaluate(*arguments)
    np.testing.assert_equal(
        (resumed.scores, resumed.errors, resumed.curves), (whole.scores, whole.errors, whole.curves)
    )


def test_the_example_sampler_is_short_and_about_as_good_as_palette():
    example = ROOT / "examples" / "own_sampler.py"
    assert len(example.read_text().splitlines()) < 30
    row = next(line for line in run_python(example).stdout.splitlines() if line.startswith("mean_nmse"))
    heun, ours, _ = np.array(re.findall(r"([\d.]+) ±", row), float)
    assert heun == pytest.approx(ours, rel=0.25)
