"""Runs AMD GPU code objects on the host, strictly. docs/simulator.md is the manual."""

from gcnback.sim._arguments import Local
from gcnback.sim._launch import launch
from gcnback.sim._results import Counters, SimulationError

__all__ = ["Counters", "Local", "SimulationError", "launch"]
