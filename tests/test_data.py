import sys

import h5py
import numpy as np
import pytest
from conftest import ROOT

from turbjax import InputError, open_data
from turbjax.data import volumes
from turbjax.data.planes import Planes, shifted

SHARED = ROOT.parent / "shared" / "data" / "rotating"


def flow(side, strength=1.0):
    """Columnar cyclones on (z, y, x), with (u, v, w) last. They have no mirror symmetry, and no divergence."""
    z, y, x = np.ogrid[:side, :side, :side]
    z, y, x = (axis * 2 * np.pi / side for axis in (z, y, x))
    u = v = 0
    for centre_x, centre_y, weight in ((1, 2, 1), (2.5, 2.7, 0.6), (1.3, 4.4, 0.3)):
        stream = weight * np.exp(3 * (np.cos(x - centre_x) + np.cos(y - centre_y) - 2)) * (1 + 0.1 * np.sin(z))
        u, v = u - 3 * np.sin(y - centre_y) * stream, v + 3 * np.sin(x - centre_x) * stream
    return strength * np.stack([u, v, 0.1 * np.sin(x + 2 * y) + 0 * z], -1).astype(np.float32)


def write(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def all_planes(data):
    return np.concatenate([part.fields for part in data[:3]])


@pytest.fixture
def our_planes(tmp_path):
    folder = tmp_path / "planes"
    folder.mkdir()
    for name, first in (("train-2", 1), ("train-10", 4), ("test", 7)):
        np.save(folder / f"{name}.npy", np.stack([flow(8, first + n) for n in range(3)]))
    return folder


def test_a_shifted_plane_is_its_source_rolled_by_its_own_seed():
    plane = np.arange(6.0).reshape(2, 3, 1)
    moved = shifted(Planes(plane[None], np.zeros(1)), np.arange(30), 7).fields
    expected = [np.roll(plane, np.random.default_rng([7, number]).integers((2, 3)), (0, 1)) for number in range(30)]
    np.testing.assert_array_equal(moved, expected)


def test_our_planes_are_split_by_whole_snapshots(our_planes):
    strengths = [
        (part.fields[::8].max((1, 2, 3)) / volumes.speed(flow(8))[0].max()).round()
        for part in open_data(our_planes)[:3]
    ]
    assert [each.tolist() for each in strengths] == [[1, 2, 4, 5], [3, 6], [7, 8, 9]]


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (0, 2, 1), (1, 0, 2)])
def test_volumes_come_out_in_physical_units_across_the_axis_and_unmirrored(tmp_path, axes):
    velocity = np.stack([flow(16, n + 1) for n in range(5)])
    low, high = velocity.min((0, 1, 2, 3)), velocity.max((0, 1, 2, 3))
    scaled = (2 * (velocity - low) / (high - low) - 1).transpose(0, *(1 + axis for axis in axes), 4)
    data = open_data(write(tmp_path / "volumes.h5", train=scaled, min=low, max=high))
    np.testing.assert_allclose(all_planes(data), volumes.speed(velocity).reshape(-1, 16, 16, 1), atol=1e-5)
    assert [len(part.fields) for part in data[:3]] == [48, 16, 16]


def test_raw_snapshots_are_cut_and_sorted_by_number(tmp_path):
    y, x = np.ogrid[:96, :96]
    beyond = 0.5 * np.cos(2 * np.pi * (25 * x + 25 * y) / 96)[..., None]
    for number in (9, 10, 100):
        velocity = flow(96, number) + beyond
        write(tmp_path / f"velo_{number}.h5", **{f"PS3D/v{axis}": velocity[..., n] for n, axis in enumerate("xyz")})
    expected = np.concatenate([volumes.speed(flow(64, number)) for number in (9, 10, 100)])
    np.testing.assert_allclose(all_planes(open_data(tmp_path)), expected, atol=1e-3)


def test_turb_rots_planes_keep_their_own_test_set(tmp_path):
    train, test = np.random.default_rng(0).uniform(-1, 1, (2, 40, 8, 8, 1)).astype(np.float32)
    data = open_data(write(tmp_path / "planes.h5", train=train, test_20480=test))
    np.testing.assert_array_equal(all_planes(data), np.concatenate([train, test]))
    np.testing.assert_array_equal(data.test.fields, test)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """tensorflow-datasets reads the variable once, when it is imported."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TFDS_DATA_DIR", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


@pytest.mark.parametrize("layout", ["ours", "planes", "volumes", "raw"])
def test_the_builder_gives_the_same_planes_shifted_without_tensorflow(layout, our_planes, tmp_path, cache):
    source, velocity = our_planes, np.stack([flow(8, n + 1) for n in range(4)])
    if layout == "planes":
        source = write(tmp_path / "a.h5", train=volumes.speed(velocity)[:, 0], test=volumes.speed(velocity)[:, 2])
    elif layout == "volumes":
        source = write(tmp_path / "a.h5", train=velocity / 9, min=np.full(3, -9), max=np.full(3, 9))
    elif layout == "raw":
        source = tmp_path
        for number in range(3):
            write(
                source / f"velo_{number}.h5",
                **{f"PS3D/v{a}": flow(64, number + 1)[..., n] for n, a in enumerate("xyz")},
            )
    built, direct = open_data(source, "rotating_planes"), open_data(source)
    for one, other in zip(built[:3], direct[:3], strict=True):
        np.testing.assert_array_equal(one.snapshot, other.snapshot)
        moduli = (np.abs(np.fft.fft2(part.fields, axes=(1, 2), norm="forward")) for part in (one, other))
        np.testing.assert_allclose(*moduli, atol=1e-5)
    assert not np.array_equal(all_planes(built), all_planes(direct))
    assert list(cache.rglob("*.array_record*"))
    assert "tensorflow" not in sys.modules


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda folder: folder / "absent", "no data at"),
        (lambda folder: folder, "holds no"),
        (lambda folder: write(folder / "a.h5", other=[1]), "no dataset named train"),
        (lambda folder: write(folder / "a.h5", train=np.ones((4, 8))), r"shape \(4, 8\)"),
        (lambda folder: write(folder / "a.h5", train=np.ones((2, 8, 8, 1))), "too few snapshots"),
        (lambda folder: write(folder / "a.h5", train=np.full((9, 8, 8, 1), np.nan)), "not finite"),
        (lambda folder: (folder / "a.h5").touch() or folder / "a.h5", "cannot read"),
        (lambda folder: (folder / "a.npy").touch() or folder / "a.npy", "cannot read"),
    ],
)
def test_bad_data_is_named(tmp_path, make, message):
    with pytest.raises(InputError, match=message):
        open_data(make(tmp_path))


def test_the_shifted_series_is_balanced_and_can_be_entered_anywhere():
    planes = Planes(np.random.default_rng(0).normal(size=(12, 4, 4, 1)), np.arange(12) // 4)
    series = shifted(planes, np.arange(30), seed=5)
    assert series.snapshot[:6].tolist() == [0, 1, 2, 0, 1, 2]
    np.testing.assert_allclose(np.sort(series.fields[:12].sum((1, 2, 3))), np.sort(planes.fields.sum((1, 2, 3))))
    np.testing.assert_array_equal(shifted(planes, np.arange(17, 30), seed=5).fields, series.fields[17:])
    assert not np.array_equal(series.fields[:12], series.fields[12:24])


@pytest.mark.skipif(not SHARED.exists(), reason="needs the full simulation")
def test_the_sample_keeps_the_full_sets_split(sample):
    full = open_data(SHARED)
    for part, whole in zip(sample[:3], full[:3], strict=True):
        assert set(part.snapshot) == set(whole.snapshot)
        np.testing.assert_allclose(part.fields[0], whole.fields[0], rtol=1e-3)
    assert volumes.orientation(np.load(SHARED / "train-late.npy")[0].repeat(2, 0)) == (0, 1, 2)
