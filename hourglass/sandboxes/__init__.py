"""Where model-written code runs. There is no unconfined way to run Python."""

from hourglass.sandboxes.choice import run_python, sandbox
from hourglass.sandboxes.values import Attempt, Limits, Sandbox

__all__ = ["Attempt", "Limits", "Sandbox", "run_python", "sandbox"]
