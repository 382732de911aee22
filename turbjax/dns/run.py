"""A whole simulation: spin up on coarser grids, then write a snapshot at every interval. The same call resumes it."""

import dataclasses
import functools
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from tqdm import tqdm

from turbjax import parallel, storage
from turbjax.dns import snapshots as output
from turbjax.dns import solver
from turbjax.dns.flow import FORCED, Flow
from turbjax.dns.modes import Grid
from turbjax.dns.solver import State
from turbjax.errors import InputError, require_count, require_memory

STATE_VERSION = 1
CHECKPOINT_SECONDS = 20
STEPS_AT_ONCE = 4
USUAL_SPEED = 11.0
BYTES_A_POINT = 200


@dataclasses.dataclass(frozen=True)
class Setup:
    """All that decides the snapshots, but for how many are wanted."""

    flow: Flow
    grid: int
    spin_up: float
    interval: float
    runs: int
    seed: int
    volumes: bool
    courant: float

    def __post_init__(self) -> None:
        require_count(self.grid, "grid", FORCED.points, 1024)
        require_count(self.runs, "runs")
        require_count(self.seed, "seed", 0)
        if not (0 <= self.spin_up < math.inf and 0 < self.interval < math.inf and 0 < self.courant < math.inf):
            raise InputError("the interval and the Courant number must be positive, and the spin-up not negative")

    def legs(self, rounds: int) -> list[tuple[Grid, float]]:
        """Each stretch's grid and end. Time 0 is where the last grid begins, and the last `rounds` end in snapshots."""
        settling = self.spin_up / 7
        coarse = [(48, -settling), (96, 0.0)] if self.grid > 128 else [(min(self.grid, 48), 0.0)]
        ends = [(self.grid, settling + number * self.interval) for number in range(rounds)]
        return [(Grid(points), end) for points, end in coarse + ends]


class Position(NamedTuple):
    """`state` has a leading axis of runs. `history` is each whole time unit and the runs' mean energy then."""

    state: State
    leg: int
    now: float
    moves: int
    history: list[list[float]]
    speed: float


@functools.lru_cache(maxsize=8)
def _mover(flow: Flow, grid: Grid, runs: int) -> Callable[..., Any]:
    def move(state: State, seeds: jax.Array, dt: jax.Array) -> tuple[State, jax.Array, jax.Array]:
        state = solver.advance(jax.random.wrap_key_data(seeds), flow, grid, state, dt, STEPS_AT_ONCE)
        return state, solver.top_speed(grid, state.velocity), grid.energy(state.velocity)

    return parallel.side_by_side(move, runs)


def _seeds(setup: Setup, move: int) -> np.ndarray:
    """Each run's key for one move. Deriving them in JAX would add seconds of compilation."""
    return np.stack([np.random.SeedSequence([setup.seed, run, move]).generate_state(2) for run in range(setup.runs)])


def _start(setup: Setup) -> Position:
    grid = setup.legs(0)[0][0]
    state = jax.jit(jax.vmap(lambda seeds: solver.at_rest(jax.random.wrap_key_data(seeds), grid)))(_seeds(setup, 0))
    return Position(state, 0, -setup.spin_up * 6 / 7, 0, [], 0.0)


def _costs(setup: Setup, position: Position, legs: list[tuple[Grid, float]]) -> dict[Grid, float]:
    """About how many seconds a time unit takes on each grid that is still to come. This also compiles their steps."""
    costs = {}
    for grid in dict.fromkeys(grid for grid, _ in legs[position.leg :]):
        move = _mover(setup.flow, grid, setup.runs)
        arguments = (_on(grid, position.state), _seeds(setup, 0), 1e-4)
        jax.block_until_ready(move(*arguments))
        began = time.monotonic()
        jax.block_until_ready(move(*arguments))
        steps = 1 / solver.longest_step(setup.flow, grid, USUAL_SPEED, setup.courant)
        costs[grid] = (time.monotonic() - began) * steps / STEPS_AT_ONCE
    return costs


def _on(grid: Grid, state: State) -> State:
    if state.velocity.shape[-1] == grid.reach + 1:
        return state
    return state._replace(velocity=jax.jit(grid.adopt)(state.velocity))


def _move(setup: Setup, position: Position, grid: Grid, end: float) -> Position:
    """A few steps, whose length divides what is left of the leg evenly."""
    longest = solver.longest_step(setup.flow, grid, position.speed, setup.courant)
    moves_left = math.ceil((end - position.now) / (STEPS_AT_ONCE * longest))
    span = (end - position.now) / moves_left
    move, seeds = _mover(setup.flow, grid, setup.runs), _seeds(setup, position.moves + 1)
    state, speed, energy = move(_on(grid, position.state), seeds, span / STEPS_AT_ONCE)
    speed, energy, now = float(np.max(speed)), float(np.mean(energy)), end if moves_left == 1 else position.now + span
    # The forcing gives a flow at rest a speed of a few, and a running flow changes little in a few steps.
    if not speed <= 2 * position.speed + setup.flow.forcing:
        raise InputError(
            f"the flow blew up at time {now:.2f} on {grid.points}³ points: its top speed went from "
            f"{position.speed:.3g} to {speed:.3g} in steps of {span / STEPS_AT_ONCE:.2g}. Shorten them with a lower "
            "Courant number, in another output"
        )
    history = [*position.history, [now, energy]] if math.floor(now) > math.floor(position.now) else position.history
    return Position(state, position.leg, now, position.moves + 1, history, speed)


def state_file(path: Path) -> Path:
    return path.with_name(path.name + ".state") / "state.npz"


def _save(path: Path, position: Position) -> None:
    facts = {name: value for name, value in position._asdict().items() if name != "state"}
    storage.write_archive(
        state_file(path), "simulation state", STATE_VERSION, facts, position.state._asdict(), compress=False
    )


def restore(path: Path) -> Position:
    facts, arrays = storage.read_archive(state_file(path), "simulation state", STATE_VERSION)
    return Position(State(**arrays), **facts)  # type: ignore[arg-type]


def simulate(
    path: storage.PathLike,
    grid: int | None = None,
    snapshots: int = 100,
    *,
    flow: Flow = Flow(),
    spin_up: float = 70.0,
    interval: float = 1.0,
    runs: int | None = None,
    seed: int = 0,
    volumes: bool = False,
    courant: float = 2.7,
) -> None:
    """Write `snapshots` of rotating turbulence to the NetCDF file at `path`, or add those that it still lacks.

    Args:
        grid: Points along a side: 256 on an accelerator and 96 on a CPU, unless given.
        spin_up: Time before the first snapshot. All but its last seventh passes on coarser grids.
        runs: Independent runs, which take turns to give the snapshots: one for each accelerator, unless given.
        volumes: Keep every level, and not 32.
    """
    grid = (96 if parallel.on_cpu() else 256) if grid is None else grid
    runs = (1 if parallel.on_cpu() else parallel.device_count()) if runs is None else runs
    path, setup = Path(path), Setup(flow, grid, spin_up, interval, runs, seed, volumes, courant)
    if parallel.on_cpu():
        require_memory(BYTES_A_POINT * runs * grid**3, f"a simulation on {grid}³ points")
    settings, snapshots = dataclasses.asdict(setup), require_count(snapshots, "snapshots", most=1_000_000)
    if path.exists() and output.count(path, settings) >= snapshots:
        tqdm.write(f"{path} already holds {snapshots} snapshots or more.")
        return
    parallel.keep_compiled_code()
    with storage.exclusive(state_file(path).parent):
        if not path.exists():
            state_file(path).unlink(missing_ok=True)
            output.create(path, Grid(grid), volumes, settings)
        position = restore(path) if state_file(path).exists() else _start(setup)
        if position.moves:
            tqdm.write(f"Resuming {path} from time {position.now:.2f}.")
        _run(path, setup, position, snapshots)


def _run(path: Path, setup: Setup, position: Position, snapshots: int) -> None:
    legs = setup.legs(-(-snapshots // setup.runs))
    first_round, costs = len(setup.legs(0)), _costs(setup, position, legs)
    ends = [position.now, *(end for _, end in legs[position.leg :])]
    total = sum(costs[grid] * span for (grid, _), span in zip(legs[position.leg :], np.diff(ends), strict=True))
    tqdm.write(
        f"Simulating up to time {ends[-1]:.4g} on {setup.grid}³ points will take about {tqdm.format_interval(total)}."
    )
    measure = jax.jit(functools.partial(output.measure, Grid(setup.grid), setup.volumes))
    layout = "simulating {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
    with tqdm(total=total * 1.001, bar_format=layout, mininterval=2) as bar, storage.deferred_signals() as interrupted:
        saved_at = time.monotonic()
        while not interrupted:
            grid, end = legs[position.leg]
            if position.now < end:
                before, position = position.now, _move(setup, position, grid, end)
                bar.set_postfix_str(f"time {position.now:.1f}, top speed {position.speed:.1f}", refresh=False)
                bar.update(costs[grid] * (position.now - before))
            else:
                first = (position.leg - first_round) * setup.runs
                for run in range(min(setup.runs, snapshots - first) if first >= 0 else 0):
                    found = measure(_on(grid, position.state).velocity[run])
                    output.write(path, first + run, found | {"run": run, "time": end})
                if position.leg == len(legs) - 1:
                    break
                position = position._replace(leg=position.leg + 1)
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                _save(path, position)
                saved_at = time.monotonic()
        _save(path, position)
