import numpy as np
import pytest
import xarray
from conftest import run_python

import turbjax
from turbjax import cli, masks

GAP = masks.square(24)


@pytest.fixture
def files(tmp_path, sample, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = xarray.DataArray(sample.validation.fields[:2, ..., 0], {"y": np.arange(64) / 10}, ("time", "y", "x"))
    truth = truth.assign_attrs(units="m/s").to_dataset(name="speed")
    truth.to_netcdf("truth.nc")
    truth.where(xarray.DataArray(~GAP, dims=("y", "x"))).to_netcdf("gappy.nc")
    return truth


def fill(*words):
    cli.main(["fill", "--model", "rotating", *words])


def test_fill_writes_what_the_library_gives_and_score_reads_it(files, bundled, capsys):
    fill("gappy.nc", "-o", "filled.nc", "--seed", "3")
    filled = xarray.load_dataset("filled.nc")
    expected = turbjax.fill(np.where(GAP, np.nan, files.speed), bundled, seed=3)
    for suffix, values in (
        ("", expected.mean),
        ("_std", expected.std),
        ("_samples", expected.samples),
        ("_filled", expected.gap),
    ):
        np.testing.assert_array_equal(filled["speed" + suffix], values)
    assert (filled.speed.units, filled.attrs["seed"], filled.attrs["model"], filled.y[-1]) == (
        "m/s",
        3,
        "rotating",
        6.3,
    )
    cli.main(["score", "truth.nc", "filled.nc"])
    assert f"{turbjax.metrics.score(expected.samples, files.speed, GAP)['crps']:.4g}" in capsys.readouterr().out


@pytest.mark.parametrize("suffix", ["nc", "npy", "csv"])
def test_every_output_reads_back_with_its_excluded_cells(files, suffix):
    np.save("land.npy", masks.square(4))
    fill("gappy.nc", "-o", f"filled.{suffix}", "--exclude", "land.npy")
    (values,) = turbjax.read(f"filled.{suffix}").data_vars.values()
    np.testing.assert_allclose(values.values[:, ~GAP], files.speed.values[:, ~GAP], rtol=1e-6)
    assert (np.isnan(values.values) == masks.square(4)).all()


def test_a_name_stays_text_in_a_spreadsheet(files, tmp_path):
    np.savez("odd.npz", **{"=cmd()": np.where(GAP, np.nan, files.speed)})
    fill("odd.npz", "-o", "filled.csv")
    assert ",'=cmd()," in (tmp_path / "filled.csv").read_text().splitlines()[0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gappy.nc", "-o", "gappy.nc"], "never overwritten"),
        (["gappy.nc", "-o", "filled.xlsx"], "ends in"),
        (["absent.nc", "-o", "filled.nc"], "absent.nc: there is no such file"),
        (["small.npy", "-o", "filled.nc"], "small.npy: the model fills"),
        (["falling.nc", "-o", "filled.nc", "--exclude", "small.npy"], "which way up"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(files, tmp_path, words, message):
    np.save("small.npy", np.ones((8, 8)))
    files.isel(y=slice(None, None, -1)).to_netcdf("falling.nc")
    with pytest.raises(SystemExit, match=message):
        fill(*words)
    assert not list(tmp_path.glob("filled*"))


@pytest.mark.parametrize("suffix", ["nc", "npy", "csv"])
def test_a_full_disk_leaves_the_older_output_and_nothing_else(files, tmp_path, suffix):
    resource = pytest.importorskip("resource")
    older = tmp_path / f"filled.{suffix}"
    older.write_text("older")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(SystemExit, match=f"cannot write filled.{suffix}"):
            fill("truth.nc", "-o", older.name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert older.read_text() == "older" and len(list(tmp_path.iterdir())) == 3


def test_info_describes_files_and_models(files, tmp_path, capsys):
    cli.main(["info", "gappy.nc", "-o", "picture.png"])
    cli.main(["info", "rotating"])
    text = capsys.readouterr().out
    assert all(fact in text for fact in ("2 frames of 64 × 64", "m/s", "1,152 (14.1%)", " " * 24, "supports palette"))
    assert (tmp_path / "picture.png").stat().st_size > 10_000


def test_help_imports_nothing_slow():
    program = "import sys; from turbjax import cli; cli.parser().format_help(); print(*sys.modules)"
    assert not {"jax", "numpy", "xarray"} & set(run_python("-c", program).stdout.split())
