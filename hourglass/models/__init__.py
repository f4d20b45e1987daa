"""One chat call: which model, how to reach it, what it cost, and what went wrong."""

from hourglass.models.faults import Fault, is_final
from hourglass.models.providers import Model, connect, preflight
from hourglass.models.spec import ModelSpec, Price

__all__ = ["Fault", "Model", "ModelSpec", "Price", "connect", "is_final", "preflight"]
