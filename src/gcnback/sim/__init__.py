"""Runs AMD GPU code objects on the host, strictly. docs/using/simulator.md is the manual."""

from gcnback.sim._arguments import Local
from gcnback.sim._launch import launch
from gcnback.sim._resources import Buffer, Sampler, Table, Texture
from gcnback.sim._results import Counters, Shaded, SimulationError
from gcnback.sim._shade import shade

__all__ = [
    "Buffer",
    "Counters",
    "Local",
    "Sampler",
    "Shaded",
    "SimulationError",
    "Table",
    "Texture",
    "launch",
    "shade",
]
