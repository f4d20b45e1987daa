"""The `transformers` command, ended when standard input closes, so that not even `kill -9` leaves a model in memory."""

import os
import signal
import threading
from importlib import import_module


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(os.getpid(), signal.SIGKILL)  # The group that this process leads, and never another.


if __name__ == "__main__":
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # Threads that spin crawl when the cores are shared.
    threading.Thread(target=_end_with_parent, args=(os.dup(0),), daemon=True).start()
    import_module("transformers.cli.transformers").app()
