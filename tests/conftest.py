import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import scipy.ndimage

import turbjax
from turbjax import parallel, spectral
from turbjax.data.planes import DataSet, Planes

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)

ROOT = Path(__file__).parents[1]
TINY = {"name": "gapnet", "widths": (8,), "depths": (1,), "estimator_widths": (8,), "estimator_depths": (0,)}


def gaussian_power(side):
    """A smooth spectrum of unit variance, on the full grid of modes."""
    k = np.fft.fftfreq(side, 1 / side)
    power = (1 + (k[:, None] ** 2 + k**2) / 2) ** -1.5
    return power / power.mean()


def gaussian_covariance(side):
    row = np.fft.ifft2(gaussian_power(side)).real
    return np.stack([np.roll(row, (y, x), (0, 1)).ravel() for y in range(side) for x in range(side)])


def gaussian_fields(count, side, seed=0):
    white = np.random.default_rng(seed).normal(size=(count, side, side))
    return np.fft.ifft2(np.fft.fft2(white) * gaussian_power(side) ** 0.5).real[..., None].astype(np.float32)


def conditional(covariance, gap):
    """The matrix from measured cells to the gap's mean, and the gap's covariance given them."""
    hidden = gap.ravel()
    weights = np.linalg.solve(covariance[~hidden][:, ~hidden], covariance[~hidden][:, hidden]).T
    return weights, covariance[hidden][:, hidden] - weights @ covariance[~hidden][:, hidden]


def run_python(*arguments, devices=1, cwd=ROOT, check=True):
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Compiled code is shared by the tests and their subprocesses, and kept out of the user's home."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    parallel.keep_compiled_code()


@pytest.fixture(scope="session")
def toy_data():
    """Gaussian planes of 16 × 16 cells about a mean of 5."""
    sizes = {0: 512, 1: 128, 2: 128}
    parts = [Planes(5 + gaussian_fields(n, 16, seed), 1000 * seed + np.arange(n) // 8) for seed, n in sizes.items()]
    return DataSet(*parts, spectral.mean_power(parts[0].fields - 5, quarter_turns=True))


@pytest.fixture(scope="session")
def bundled():
    return turbjax.load()


@pytest.fixture(scope="session")
def sample():
    return turbjax.open_data()


def drifting(count=24, rows=32, columns=40, components=1, seed=0, memory=0.95):
    """Smooth fields that move a cell along x in each frame, and slowly change. They do not wrap round."""
    random = np.random.default_rng(seed)
    field, frames = random.normal(size=(64, 64, components)), []
    for _ in range(count):
        field = memory * np.roll(field, 1, 1) + (1 - memory**2) ** 0.5 * random.normal(size=field.shape)
        frames.append(7 * scipy.ndimage.gaussian_filter(field, (2, 2, 0), mode="wrap")[:rows, :columns])
    return np.stack(frames) + 0.02 * random.normal(size=(count, rows, columns, components))


def blobs(shape, cover=0.25, width=2.5, seed=1):
    smooth = scipy.ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=shape[:3]), (0, width, width), mode="wrap"
    )
    return smooth < np.quantile(smooth, cover)


def erased(truth, gap):
    return np.where(gap[..., None], np.nan, truth)


def nmse(filled, truth, gap):
    return np.mean((filled - truth)[gap] ** 2 / truth[gap].var(0))
