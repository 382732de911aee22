"""Rotating turbulence in a periodic box. docs/simulation.md has the equation and the method."""

from turbjax.dns.flow import Flow
from turbjax.dns.modes import Grid
from turbjax.dns.run import simulate
from turbjax.dns.solver import State, advance, step

__all__ = ["Flow", "Grid", "State", "advance", "simulate", "step"]
