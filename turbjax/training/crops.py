"""Examples from data in which no field is complete: hide more of it, fill that classically, and cut out windows."""

from collections.abc import Sequence

import numpy as np

from turbjax import residual
from turbjax.residual import Scene
from turbjax.series import Series
from turbjax.tiles import Tile

SIDE = 48


class Crops:
    """Windows of `Scene.window`, followed by kriging's error and by the cells in which that is known."""

    def __init__(
        self, random: np.random.Generator, truth: Series, scenes: Sequence[Scene], count: int, stride: int
    ) -> None:
        self._truth, self._scenes, self._stride = truth, scenes, stride
        self._hidden = [truth.measured & ~scene.series.measured for scene in scenes]
        sizes = np.array(truth.measured.shape[1:])
        self._sides = np.minimum(SIDE, sizes)
        places = []
        for number, hidden in enumerate(self._hidden):
            # Each window is placed over a hidden cell, so that none is wasted.
            cells = random.choice(np.flatnonzero(hidden), -(-count // len(scenes)))
            frames, *cell = np.unravel_index(cells, hidden.shape)
            corners = np.stack(cell, -1) - random.integers(self._sides, size=(len(cells), 2))
            corners = np.where(truth.periodic, corners, corners.clip(0, sizes - self._sides))
            places.append(np.column_stack([np.full(len(cells), number), frames, corners]))
        self._places = np.concatenate(places)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, numbers: np.ndarray) -> np.ndarray:
        return np.stack([self._crop(*place) for place in self._places[numbers]])

    def usual_error(self) -> np.ndarray:
        """Kriging's root mean square error, for each component."""
        errors = [(self._truth.values - s.kriged)[hidden] for s, hidden in zip(self._scenes, self._hidden, strict=True)]
        return np.sqrt(np.mean(np.concatenate(errors) ** 2, 0, float)).astype(np.float32) + 1e-4

    def _crop(self, number: int, frame: int, *corner: int) -> np.ndarray:
        spans = zip(corner, self._sides, self._truth.measured.shape[1:], strict=True)
        tile = Tile(tuple((start + np.arange(side)) % size for start, side, size in spans), ())
        scene, hidden = self._scenes[number], tile.of(self._hidden[number][frame])[..., None]
        error = hidden * (tile.of(self._truth.values[frame]) - tile.of(scene.kriged[frame]))
        return residual.padded(np.concatenate([scene.window(frame, tile), error, hidden], -1), self._stride)
