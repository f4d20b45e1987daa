"""Icarus Verilog 12: getting it, and running designs in it confined."""

from hourglass.sandboxes.verilog.install import Icarus, find_icarus, icarus
from hourglass.sandboxes.verilog.simulation import SECONDS, Simulation, SimulationError, simulation

__all__ = ["SECONDS", "Icarus", "Simulation", "SimulationError", "find_icarus", "icarus", "simulation"]
