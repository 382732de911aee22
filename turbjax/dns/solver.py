"""Time steps, as pure functions."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from turbjax.dns import flow as terms
from turbjax.dns.flow import Flow
from turbjax.dns.modes import Grid, Modes, real
from turbjax.types import Key


class State(NamedTuple):
    """`stages` is the forcing's, on `flow.FORCED`."""

    velocity: Modes
    stages: Modes


def at_rest(key: Key, grid: Grid) -> State:
    stages = terms.steady_forcing(key)
    return State(grid.adopt(0 * stages[0]), stages)


def step(noise: Modes, flow: Flow, grid: Grid, state: State, dt: jax.Array) -> State:
    """Fourth-order Runge–Kutta with an integrating factor (Lawson, 1967).

    The force is held over the step, and then moved on by `noise` from `flow.random_shell`.
    """
    u, force, half = state.velocity, grid.adopt(flow.forcing * state.stages[1]), terms.linear_map(flow, grid, dt / 2)

    def change(u: Modes) -> Modes:
        return dt * (terms.advection(grid, u) + force)

    # All four stages are summed at the middle of the step, so that one linear map serves throughout.
    middle, first = terms.apply(half, u), terms.apply(half, change(u))
    second = change(middle + first / 2)
    third = change(middle + second / 2)
    fourth = change(terms.apply(half, middle + third))
    following = terms.apply(half, middle + (first + 2 * (second + third)) / 6) + fourth / 6
    return State(following, terms.relax(noise, flow, state.stages, dt))


def advance(key: Key, flow: Flow, grid: Grid, state: State, dt: jax.Array, steps: int) -> State:
    def move(state: State, noise: Modes) -> tuple[State, None]:
        return step(noise, flow, grid, state, dt), None

    state, _ = jax.lax.scan(move, state, terms.random_shell(key, steps))
    # Rounding leaves some divergence, and modes that are not those of a real field. Nothing else would remove them.
    return state._replace(velocity=grid.project(real(state.velocity)))


def top_speed(grid: Grid, u: Modes) -> jax.Array:
    return jnp.sqrt(jnp.square(grid.to_points(u)).sum(0).max())


def longest_step(flow: Flow, grid: Grid, speed: float, courant: float) -> float:
    """The step at which the finest wave moves `courant` radians. The scheme is stable up to 2.83.

    A step must also follow the forcing and the fastest inertial wave.
    """
    return 1 / max(grid.cutoff * speed / courant, 1 / flow.memory, 4 * flow.rotation)
