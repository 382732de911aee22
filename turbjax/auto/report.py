"""What a fill found out about itself."""

import dataclasses

import numpy as np

DISTANCES = np.array([1, 1.5, 2.5, 4, 6, 10, 16, 32, np.inf])
"""The lower ends of the classes of distance. The last is that of blank frames."""


@dataclasses.dataclass(frozen=True)
class Report:
    """Errors called nmse are mean squares over the variance of the measurements, averaged over components.

    Attributes:
        method: What filled the gaps: a candidate's name, "blend", or "model".
        scores: Each candidate's nmse on the hidden cells, weighted to be as far from measurements as gaps are.
        weights: Each candidate's mean share in the fill.
        hidden: How many measured cells were hidden to find this out.
        expected_nmse: In the real gaps.
        expected_rmse: The same for each component, as a root mean square in its own units.
        by_distance: For each of `DISTANCES`, the "share" of the gaps, their "expected" nmse, and the nmse
            "found" on hidden cells.
    """

    method: str
    scores: dict[str, float]
    weights: dict[str, float]
    hidden: int
    expected_nmse: float
    expected_rmse: tuple[float, ...]
    by_distance: dict[str, np.ndarray] = dataclasses.field(repr=False)
    notes: tuple[str, ...] = ()

    def rows(self) -> list[list[str]]:
        """The table of candidates, under its headings."""
        shares = {name: f"{share:.0%}" for name, share in self.weights.items() if share}
        rows = [[name, f"{score:.4f}", shares.get(name, "")] for name, score in self.scores.items()]
        return [["method", "nmse", "share"], *rows]

    def summary(self) -> list[str]:
        errors = ", ".join(f"{error:.3g}" for error in self.expected_rmse)
        return [
            f"Filled by: {self.method}.",
            f"Expected error in the gaps: nmse {self.expected_nmse:.4f}, or a root mean square of {errors}.",
            *(f"Note: {note}." for note in self.notes),
        ]

    def __str__(self) -> str:
        rows = [f"  {method:16} {score:>8} {share:>6}".rstrip() for method, score, share in self.rows()]
        table = [f"Scores on {self.hidden:,} hidden cells:", *rows] if self.scores else []
        return "\n".join(table + self.summary())


def _classes(distance: np.ndarray) -> np.ndarray:
    return np.searchsorted(DISTANCES, distance, "right") - 1


def relevance(hidden: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Weights that give the `hidden` cells the `real` gaps' distances. Hiding widens the gaps that it touches."""
    found, wanted = (by_distance(distance, distance < 0)[0] for distance in (hidden, real))
    weights = (wanted / np.maximum(found, 1e-9)).clip(0.02, 4)[_classes(hidden)]
    return weights / weights.mean()


def by_distance(distance: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of the cells in each class of distance, and their mean square."""
    classes = _classes(distance)
    counts, sums = (np.bincount(classes, weights, len(DISTANCES)) for weights in (None, squares))
    return counts / max(1, counts.sum()), sums / np.where(counts, counts, np.nan)
