"""Weights for the candidates. What is best beside a measurement need not be best far from one, or in a blank frame."""

import numpy as np
import scipy.optimize

from turbjax import holdout
from turbjax.series import Series

KINDS = 4
"""Cells near a measurement; far from one; never measured in any frame; in a blank frame."""
PRIOR_CELLS = 200
"""A kind with fewer hidden cells than this leans on the others."""
LEAST_WEIGHT = 0.06


def kinds(series: Series, cells: np.ndarray) -> np.ndarray:
    """`(cell, kind)`: how far each of `cells` is of each kind. Near passes into far smoothly, so that no seam shows."""
    distance = series.distance[cells]
    far = (np.log(distance / 1.5) / np.log(6)).clip(0, 1)
    never = np.broadcast_to(holdout.never_measured(series), cells.shape)[cells] & (len(series) > 1)
    blank = np.isinf(distance) & ~never
    usual = ~never & ~blank
    return np.stack([usual * (1 - far), usual * far, never, blank], -1, dtype=np.float32)


def _convex(products: np.ndarray) -> np.ndarray:
    """The w ≥ 0 with Σw = 1 that minimises wᵀ·products·w. Candidates that would count for little are dropped."""
    values, vectors = np.linalg.eigh(products / (products.diagonal().min() + 1e-30))
    system = np.vstack([np.sqrt(values.clip(0))[:, None] * vectors.T, np.ones(len(values))])
    weights = scipy.optimize.nnls(system, np.eye(len(system))[-1])[0]
    weights *= weights > LEAST_WEIGHT * weights.sum()
    return weights / weights.sum()


def fit(errors: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """`(kind, candidate)` weights, from `(candidate, cell, component)` errors."""
    flat = errors.reshape(len(errors), -1).astype(float)
    overall = flat @ flat.T / errors.shape[1]
    shares = np.repeat(membership.T, errors.shape[2], 1)
    return np.stack([_convex((flat * share) @ flat.T + PRIOR_CELLS * overall * _trust(share)) for share in shares])


def _trust(share: np.ndarray) -> float:
    """Where cells are few in all, the prior must not drown a kind that is well sampled among them."""
    return min(1.0, len(share) / (20 * PRIOR_CELLS))


def mix(shares: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`(cell, component)`, from `(cell, candidate)` shares of each candidate's `values`."""
    return np.einsum("ck,kcv->cv", shares.astype(np.float32), values)


def cross_validated(errors: np.ndarray, membership: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """The blend's errors, each by weights that were fitted on the other `fold`."""
    blended = np.empty_like(errors[0])
    for half in (fold, ~fold):
        blended[half] = mix(membership[half] @ fit(errors[:, ~half], membership[~half]), errors[:, half])
    return blended
