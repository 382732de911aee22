"""`turbjax.fill` with its defaults on gap-filling tasks, beside the tools that people use today.

python -m benchmarks.tasks path/to/tasks.py [NAME...]

The file defines `TASKS`, a dict of functions that each give `(truth, hidden)`: `(n, y, x, component)` with NaN where
nothing was measured, and the `(n, y, x)` cells to erase and score.
"""

import runpy
import sys
import time

import numpy as np
from skimage.restoration import inpaint_biharmonic

import turbjax
import turbjax.parallel

RANKS = (1, 2, 4, 8, 16, 32, 64)


def nmse(filled: np.ndarray, truth: np.ndarray, hidden: np.ndarray) -> float:
    return float(np.mean(np.mean((filled[hidden] - truth[hidden]) ** 2, 0) / truth[hidden].var(0)))


def scikit_image(gappy: np.ndarray) -> np.ndarray:
    """Its biharmonic inpainting, in double precision and about the mean, as it needs."""
    mean = np.nanmean(gappy, (0, 1, 2), float)
    planes = (inpaint_biharmonic(np.nan_to_num(f - mean), np.isnan(f).any(-1), channel_axis=-1) for f in gappy)
    return np.stack(list(planes)) + mean


def gappy_pod(gappy: np.ndarray, truth: np.ndarray, hidden: np.ndarray) -> float:
    """The nmse of an iterated truncated SVD, at the rank that is best against the truth, which flatters it."""
    mean, missing = np.nanmean(gappy, (0, 1, 2)), np.isnan(gappy).reshape(len(gappy), -1)
    matrix, scores = np.nan_to_num(gappy - mean).reshape(missing.shape), []
    for rank in (rank for rank in RANKS if rank < len(gappy)):
        for _ in range(10):
            basis = np.linalg.eigh(matrix @ matrix.T)[1][:, -rank:]
            np.copyto(matrix, basis @ (basis.T @ matrix), where=missing)
        scores.append(nmse(matrix.reshape(gappy.shape) + mean, truth, hidden))
    return min(scores)


def run(name: str, truth: np.ndarray, hidden: np.ndarray) -> None:
    gappy, start = np.where(hidden[..., None], np.nan, truth), time.perf_counter()
    out = turbjax.fill(gappy, exclude=np.isnan(truth).all((0, 3)))
    seconds, real = time.perf_counter() - start, nmse(out.mean, truth, hidden)
    variance, members = truth[hidden].var(0), out.samples[:, hidden]
    expected = np.mean(np.mean(out.std[hidden] ** 2, 0) / variance)
    spread, miss = (np.mean(x / variance) for x in (members.var(0, ddof=1), (members.mean(0) - truth[hidden]) ** 2))
    skill, start = np.sqrt((1 + 1 / len(members)) * spread / miss), time.perf_counter()
    inpainted = nmse(scikit_image(gappy), truth, hidden)
    peer_seconds, pod = time.perf_counter() - start, gappy_pod(gappy, truth, hidden)
    print(
        f"\n{name}\n{out.report}\n"
        f"=> nmse {real:.4f} in {seconds:.0f} s, which is {real / min(inpainted, pod):.2f} of the best peer's: "
        f"scikit-image {inpainted:.4f} in {peer_seconds:.0f} s, gappy POD {pod:.4f}\n"
        f"=> on the scored cells, expected nmse {expected:.4f}; spread_skill {skill:.2f}",
        flush=True,
    )


def main() -> None:
    turbjax.parallel.one_device_per_core()
    tasks = runpy.run_path(sys.argv[1])["TASKS"]
    for name in sys.argv[2:] or tasks:
        run(name, *tasks[name]())


if __name__ == "__main__":
    main()
