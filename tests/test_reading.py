import json

import h5py
import numpy as np
import pytest
import scipy.io
import xarray
from conftest import ROOT

import turbjax
from turbjax import InputError
from turbjax.io import outliers

REAL = ROOT.parent / "shared" / "data" / "real"
needs_real = pytest.mark.skipif(not REAL.exists(), reason="needs other people's files")

X, Y = np.array([0.5, 1.0, 1.5, 2.0, 2.5]), np.array([-1.25, 0.0, 1.25, 2.5])
U, V = X + 10 * Y[:, None], X * Y[:, None] + 0.125
CELLS = [(row, column) for row in range(4) for column in range(5)]


def table(header="x,y,u,v", separator=",", cells=CELLS, extra=lambda row, column: ()):
    rows = [(X[column], Y[row], U[row, column], V[row, column], *extra(row, column)) for row, column in cells]
    return "\n".join([header, *(separator.join(map(str, row)) for row in rows), ""])


def read(tmp_path, text, name="field.txt", **options):
    (tmp_path / name).write_bytes(text.encode())
    return turbjax.read(tmp_path / name, **options)


def assert_is_the_field(data, missing=()):
    expected = np.stack([U, V])
    for row, column in missing:
        expected[:, row, column] = np.nan
    np.testing.assert_array_equal([data.u[0], data.v[0]], expected)
    np.testing.assert_allclose(np.concatenate([data.x, data.y]), np.concatenate([X, Y]))


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(cells=CELLS[::-1]),
        table(cells=sorted(CELLS, key=lambda cell: cell[::-1])),
        table("", "  "),
        table("x\xa0[m],y\xa0[m],u,v,note", " ,", extra=lambda *_: ("NaN  ",)),
        table("x,y,u,v,remark,Vector type", extra=lambda *_: ("seen twice", "")).replace("-", "−"),
        table("X;Y;U;V", ";").replace(".", ","),
        table("x [mm]\ty [mm]\tVelocity u [m/s]\tVelocity v [m/s]\t", "\t").replace("\n", "\r\n"),
        table("x (m) y (m) Vx (m/s) Vy (m/s)", " "),
        "\ufeffRun 7, 12 May,,\n,,,\n" + table().replace("\n", "\n\n") + ",,,\n",
        '"' + table('x","y","u","v', '","').replace(".", ",").replace("\n", '"\n"') + '"',
        table('TITLE = "t"\nVARIABLES = "x"\n"y"\n"u"\n"v"\nZONE I=5, J=4, F=POINT', " "),
        "VARIABLES = x, y, u, v\nZONE I=5, J=4, DATAPACKING=BLOCK\n"
        + "\n".join(" ".join(map(str, row)) for block in (*np.meshgrid(X, Y), U, V) for row in block),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert_is_the_field(read(tmp_path, text))


@pytest.mark.parametrize(
    ("header", "valid", "rejected", "masked"),
    [
        ('VARIABLES="X mm", "Y mm", "U m/s", "V m/s", "CHC" ZONE I=5, J=4', (1,), (-3,), (-2,)),
        ("PIVlab output\nx [m],y [m],u [m/s],v [m/s],Vector type [-]", (1,), (2,), (0,)),
        ("# x,y,u,v,flags,mask", (0, 0), (1, 0), (0, 1)),
        ("# x,y,u,v,mask,flags", (0, 0), (0, 1), (1, 0)),
    ],
)
def test_rejected_vectors_are_gaps_and_masked_ones_excluded(tmp_path, header, valid, rejected, masked):
    data = read(tmp_path, table(header, extra=lambda *cell: {(1, 2): rejected, (3, 0): masked}.get(cell, valid)))
    assert_is_the_field(data, [(1, 2), (3, 0)])
    assert np.argwhere(data.excluded.values).tolist() == [[3, 0]]


def test_an_undefined_flag_is_left_unapplied_and_named(tmp_path):
    data = read(tmp_path, table("x,y,u,v,flag", extra=lambda row, column: (row % 2,)))
    assert_is_the_field(data)
    assert "flag is not applied" in data.notes


def test_points_and_whole_rows_left_out_are_gaps(tmp_path):
    missing = [(0, 3), *((2, column) for column in range(5))]
    assert_is_the_field(read(tmp_path, table(cells=[cell for cell in CELLS if cell not in missing])), missing)


def test_zones_and_a_time_column_make_frames(tmp_path):
    zones = "VARIABLES = x, y, u, v\n" + 3 * table("ZONE I=5, J=4", " ")
    timed = table("x,y,u,v,t", extra=lambda *_: (0.7,)) + table("", extra=lambda *_: (0.2,))
    assert read(tmp_path, zones).sizes["time"] == 3
    assert read(tmp_path, timed).time.values.tolist() == [0.2, 0.7]


def test_a_series_is_sorted_by_number_and_must_share_its_grid(tmp_path):
    for number in (10, 9, 100):
        np.save(tmp_path / f"frame{number}.npy", np.full((4, 5), number))
    assert turbjax.read(tmp_path.iterdir()).value[:, 0, 0].values.tolist() == [9, 10, 100]
    np.save(tmp_path / "frame11.npy", np.ones((4, 6)))
    with pytest.raises(InputError, match=r"frame11\.npy: its grid differs from frame9"):
        turbjax.read(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("some prose\n", "no rows"),
        (table()[:-8], "line 21 has 3 values"),
        (table().replace("13.5", "13.5x"), "line 13 has '13.5x'"),
        (table("VARIABLES = x, y, u, v\nZONE I=5, J=5"), "promises 25 rows"),
        (table().replace("0.5", "#REF!", 1), "line 2 has '#REF!'"),
        (table(cells=CELLS * 2), "appears twice"),
        (table("a,b,c,d"), "--columns"),
        (table("x,y,p,q"), "pick from p, q with --variables"),
        (table().encode("utf-16").decode("latin-1"), "UTF-16"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"field.txt: .*{message}"):
        read(tmp_path, text)


def test_a_row_of_dashes_for_no_units_is_skipped(tmp_path):
    data = read(tmp_path, "x,y,T\n-,-,-\n0,0,1\n1,0,2\n0,1,3\n1,1,4\n")
    assert data["T"].values.tolist() == [[[1, 2], [3, 4]]]


def test_options_settle_what_a_table_leaves_open(tmp_path):
    assert_is_the_field(read(tmp_path, table("a,b,c,d"), columns=["x", "y", "u", "v"]))
    assert list(read(tmp_path, table("x,y,p,q"), variables=["Q"])) == ["q"]


def test_damaged_tables_give_fields_or_a_clear_error(tmp_path):
    random, refused = np.random.default_rng(0), 0
    texts = table(), table('VARIABLES="X mm", "Y mm", "U m/s", "V m/s", "CHC" ZONE I=5, J=4', extra=lambda *_: (1,))
    for attempt in range(300):
        text = list(texts[attempt % 2])
        for place in random.integers(len(text), size=3):
            text[place] = random.choice(["", ",", ";", "\n", '"', " ", "e9", "-", "nan", "inf", "#", "\nZONE"])
        try:
            assert read(tmp_path, "".join(text)).to_dataarray().dims == ("variable", "time", "y", "x")
        except InputError:
            refused += 1
    assert 0 < refused < 300


@pytest.mark.parametrize("land", [0, 1])
def test_netcdf_is_unpacked_turned_upward_and_masked(tmp_path, land):
    sst = np.stack([U, U + 1])[:, None, ::-1].copy()
    sst[:, :, 0, :2] = sst[1, 0, 2, 2] = np.nan
    mask = np.where(np.isnan(sst).all((0, 1)), land, 1 - land)
    variables = {"sst": (("time", "depth", "lat", "lon"), sst, {"units": "K"}), "mask": (("lat", "lon"), mask)}
    times = np.array(["2020-01-01", "2020-01-04"], "datetime64[ns]")
    packing = {"sst": {"dtype": "int16", "scale_factor": 0.25, "add_offset": 5.0, "_FillValue": -999}}
    xarray.Dataset(variables, {"lat": Y[::-1], "lon": X, "time": times}).to_netcdf(tmp_path / "a.nc", encoding=packing)
    data = turbjax.read(tmp_path / "a.nc")
    np.testing.assert_array_equal(data.sst, sst[:, 0, ::-1])
    np.testing.assert_array_equal(data.time, times)
    assert (data.sst.units, np.argwhere(data.excluded.values).tolist()) == ("K", [[3, 0], [3, 1]])


@pytest.mark.parametrize("kind", ["v5", "v5 ndgrid", "v7.3", "hdf5", "npz"])
def test_containers_give_the_same_series(tmp_path, kind):
    x, y = np.meshgrid(X, Y)
    arrays = {"x": x, "y": y, "U": np.stack([U] * 6, -1), "V": np.stack([V] * 6, -1)}
    path = tmp_path / {"hdf5": "a.h5", "npz": "a.npz"}.get(kind, "a.mat")
    if kind.startswith("v5"):
        scipy.io.savemat(
            path, {name: each.swapaxes(0, 1) if "ndgrid" in kind else each for name, each in arrays.items()}
        )
    elif kind == "npz":
        np.savez(path, **arrays)
    else:
        with h5py.File(path, "w", userblock_size=512) as file:
            file.update({f"run/{name}": each.T for name, each in arrays.items()})
    data = turbjax.read(path)
    assert data.sizes["time"] == 6
    assert_is_the_field(data)


def test_ambiguous_axes_name_the_flag_that_settles_them(tmp_path):
    np.save(tmp_path / "a.npy", np.stack([U, V], -1))
    with pytest.raises(InputError, match="--axes"):
        turbjax.read(tmp_path / "a.npy")
    np.testing.assert_array_equal(turbjax.read(tmp_path / "a.npy", axes="yxc").v[0], V)
    np.save(tmp_path / "a.npy", np.stack([U, V], -1)[None])
    np.testing.assert_array_equal(turbjax.read(tmp_path / "a.npy").v[0], V)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".nc", ".h5", ".mat"])
def test_a_file_of_the_wrong_format_is_named(tmp_path, suffix):
    with pytest.raises(InputError, match="damaged, or not what its name says"):
        read(tmp_path, table(), "a" + suffix)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.full((4, 4), print))
    with pytest.raises(InputError, match="a.npy"):
        turbjax.read(tmp_path / "a.npy")


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_median_test_finds_spikes_in_any_units(tmp_path, scale):
    field = np.sin(np.arange(40) / 5) + 0.02 * np.random.default_rng(0).normal(size=(30, 40))
    field[7, 9], field[20, 0], field[12:15, 20:25] = 3, -3, np.nan
    np.save(tmp_path / "a.npy", scale * field)
    assert np.argwhere(outliers.find(turbjax.read(tmp_path / "a.npy"))[0]).tolist() == [[7, 9], [20, 0]]
    assert turbjax.read(tmp_path / "a.npy", drop_outliers=True).value.isnull().sum() == 17


SEEDS = [
    table(),
    table("X;Y;U;V", ";").replace(".", ","),
    table("time,x,y,u").replace("\n", "\n0,")[:-2],
    table('VARIABLES="X mm", "Y mm", "U m/s", "V m/s", "CHC" ZONE I=5, J=4', extra=lambda *_: (1,)),
    table('#DaVis 8 2D-vector 32 5 4 "position" "mm" "position" "mm" "velocity" "m/s"', "\t"),
    "VARIABLES = x, y, u\nZONE I=5, J=4, F=BLOCK\n"
    + "\n".join(" ".join(map(str, r)) for b in (*np.meshgrid(X, Y), U) for r in b),
]
SPLINTERS = [
    *',;"\n\t\r #%-.e[(=\\',
    "1e308",
    "-1e308",
    "1e-320",
    "inf",
    "nan",
    "ZONE",
    "I=99999999999",
    "x",
    "t",
    "z",
    "é",
    "9" * 400,
]


def mangled(seed):
    random = np.random.default_rng(seed)
    text = SEEDS[seed % len(SEEDS)]
    for _ in range(random.integers(1, 4)):
        start = int(len(text) * random.random() ** 2)
        text = (
            text[:start]
            + SPLINTERS[random.integers(len(SPLINTERS))]
            + text[start + random.choice([0, 1, 3, 40, 999]) :]
        )
    return text


@pytest.mark.filterwarnings("error")
def test_a_mangled_table_is_read_or_refused_by_name(tmp_path):
    for seed in range(300):
        try:
            data = read(tmp_path, mangled(seed))
        except InputError as error:
            assert "field.txt: " in str(error) and "damaged" not in str(error), seed
        else:
            assert (np.diff(data.x) > 0).all() and (np.diff(data.y) > 0).all() and len(data), seed


@needs_real
def test_real_tables_give_their_known_readings():
    for name, expected in json.loads((REAL / "expected.json").read_text()).items():
        data = turbjax.read(REAL / name)
        found = data.sizes["y"], data.sizes["x"], int(data.u.isnull().sum()), float(data.u.mean()), float(data.v.mean())
        assert found == pytest.approx([expected[key] for key in ("ny", "nx", "n_invalid", "mean_u", "mean_v")]), name


@needs_real
@pytest.mark.parametrize(
    ("pattern", "names", "shape", "excluded"),
    [
        ("dineof/*.nc", ["SST"], (10, 201, 301), 201 * 301 - 22186),
        ("piv2hdf/*.nc", ["u", "v"], (3, 15, 31), 0),
        ("spatialbox/*.mat", ["u", "v"], (11, 39, 38), 0),
        ("py2d/*.mat", ["Omega"], (1, 512, 512), 0),
        ("vortexfitting/*.nc", ["u", "v", "w"], (1, 256, 256), 0),
    ],
)
def test_real_binary_files(pattern, names, shape, excluded):
    data = turbjax.read(REAL.glob(pattern))
    assert (list(data), data[names[0]].shape, data.excluded.sum()) == (names, shape, excluded)
