"""Every call of a run passes one `Desk`, which keeps the journal and the limits.

A call waits at the `gate` until the `budget` and the `throttle` let it through, and `retries` judges its faults.
On the cheap tiers it leaves in a `batch` job or by `mail`, and is `pending` until its reply comes back.
"""

from hourglass.runs.desk.desk import Desk

__all__ = ["Desk"]
