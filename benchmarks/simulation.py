"""A time step beside its Fourier transforms alone, and beside Exponax on the same decaying flow.

Exponax has no rotation and only plain viscosity, so errors are found on the inviscid equation, each solver against
itself at a quarter of the step. Our time is that of the whole equation.
"""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import exponax
import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import best_seconds, in_new_process
from turbjax import dns
from turbjax.dns import solver

STEPS = 4
INVISCID = dns.Flow(rotation=0, viscosity=0, friction=0, sink=0, forcing=0)


def turbulent(grid: dns.Grid) -> dns.State:
    """A random flow with E(k) ~ k^−2 and the energy of the real one."""
    white = grid.to_modes(jax.random.normal(jax.random.key(0), (3, *[grid.points] * 3)))
    u = grid.project(white * grid.inverse_k2)
    return solver.at_rest(jax.random.key(0), grid)._replace(velocity=u * (5 / grid.energy(u)) ** 0.5)


def transforms_alone(grid: dns.Grid) -> float:
    """Seconds for a step's 12 inverse and 20 forward transforms, each at the full size."""
    values = jnp.ones((5, *[grid.points] * 3))
    modes = jnp.fft.rfftn(values[:3], axes=(1, 2, 3))
    both = jax.jit(lambda a, b: (jnp.fft.irfftn(a, axes=(1, 2, 3)), jnp.fft.rfftn(b, axes=(1, 2, 3))))
    return 4 * best_seconds(lambda: jax.block_until_ready(both(modes, values)))


def error(solve: Callable[[int], Any]) -> float:
    coarse, fine = solve(STEPS), solve(4 * STEPS)
    return float(jnp.linalg.norm(coarse - fine) / jnp.linalg.norm(fine))


def compare(grid: dns.Grid) -> None:
    state, key = turbulent(grid), jax.random.key(0)
    span = STEPS * solver.longest_step(INVISCID, grid, float(solver.top_speed(grid, state.velocity)), 2.7)
    advance = jax.jit(dns.advance, static_argnums=(1, 2, 5))
    real = best_seconds(lambda: jax.block_until_ready(advance(key, dns.Flow(), grid, state, span / STEPS, STEPS)))
    our_error = error(lambda steps: grid.to_points(advance(key, INVISCID, grid, state, span / steps, steps).velocity))
    start = jnp.fft.rfftn(grid.to_points(state.velocity).transpose(0, 3, 2, 1), axes=(1, 2, 3))

    @functools.cache
    def peer(steps: int) -> Callable[[Any], Any]:
        stepper = exponax.stepper.NavierStokesVelocity(3, 2 * np.pi, grid.points, span / steps, diffusivity=0, order=4)
        return jax.jit(exponax.repeat(stepper.step_fourier, steps))

    peer_error = error(lambda steps: jnp.fft.irfftn(peer(steps)(start), axes=(1, 2, 3)))
    # Both schemes are of fourth order. The peer is never charged for more steps than ours.
    peer_seconds = best_seconds(lambda: peer(STEPS)(start).block_until_ready()) * min(1, peer_error / our_error) ** 0.25
    print(
        f"{grid.points}³: {1e3 * real / STEPS:.0f} ms a step, {real / STEPS / transforms_alone(grid):.2f} times its "
        f"transforms; {peer_seconds / real:.2f} times as fast as Exponax (errors {our_error:.1e} and {peer_error:.1e})",
        flush=True,
    )


def main() -> None:
    for points in (64, 128):
        compare(dns.Grid(points))
    with tempfile.TemporaryDirectory() as folder:
        words = ["simulate", "--grid", "32", "--snapshots", "8", "-o", str(Path(folder) / "flow.nc")]
        seconds, memory, _ = in_new_process("-m", "turbjax", *words)
    print(f"turbjax simulate --grid 32 --snapshots 8: {seconds:.0f} s, {memory / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
