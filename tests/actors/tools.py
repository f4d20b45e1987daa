"""Real Ray nodes as processes, and a provider that holds calls in flight. For isolated tests only."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil

from tests.helpers import COMMAND, REPLY, write_tasks
from tests.isolation import isolation

# What `ray start --address` does. That command refuses to run while Ray is told to keep to loopback.
NODE = """
import signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams
ports = dict(min_worker_port=0, max_worker_port=0, node_manager_port=0, dashboard_agent_listen_port=0)
Node(RayParams(gcs_address=sys.argv[1], num_cpus=1, object_store_memory=10**8, include_log_monitor=False, **ports))
print("Ray runtime started", flush=True)
signal.pause()
"""


def until(condition, driver=None):
    """Wait for as long as it takes, or until the driver that should bring it about has ended."""
    while not condition():
        assert not driver or driver.poll() is None or condition(), "the run ended first"
        time.sleep(0.05)


def family(pid=None):
    return psutil.Process(pid).children(recursive=True)


def living(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(lives, processes))


def running(title, pid=None):
    """The descendants whose command has this in its first word. Ray puts an actor's class there."""

    def is_one(process):
        with suppress(psutil.NoSuchProcess):
            return title in "".join(process.cmdline()[:1])

    return list(filter(is_one, family(pid)))


def kill(process):
    """With all that it started, as when a machine loses power."""
    with suppress(psutil.NoSuchProcess):
        for victim in [psutil.Process(process.pid), *family(process.pid)]:
            with suppress(psutil.NoSuchProcess):
                victim.kill()
    process.wait()


def start_run(server, folder, *options, before=(), **popen):
    """`hourglass run arc` on two tasks, into FOLDER/run."""
    data = ["--data", write_tasks(folder / "tasks", 2), "--out", folder / "run", "--budget", 1000, "--json"]
    command = [*before, COMMAND, "run", "arc", "--model", "openai:gpt-5.5", "--base-url", server.openai_url]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on that it is ignored
    return subprocess.Popen(list(map(str, [*command, *data, *options])), stdout=subprocess.PIPE, text=True, **popen)


class Background(threading.Thread):
    """A run in this process, which the test can watch like one from `start_run`."""

    def __init__(self, function, *args, **options):
        super().__init__(daemon=True)
        self.work, self.outcome = partial(function, *args, **options), Future()
        self.start()

    def run(self):
        try:
            self.outcome.set_result(self.work())
        except Exception as error:
            self.outcome.set_exception(error)

    def poll(self):
        return self.outcome.result() if self.outcome.done() else None


class Valve:
    """A provider that answers only as many calls as the test lets through."""

    def __init__(self, server, allowed=0):
        self.allowed, self.answered = allowed, 0
        server.reply = self.reply

    async def reply(self, prompt):
        while self.answered >= self.allowed:
            await asyncio.sleep(0.02)
        self.answered += 1
        return REPLY


class Cluster:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address, self.processes = f"127.0.0.1:{self.port}", []

    def add_head(self):
        options = [f"--port={self.port}", "--num-cpus=0", "--include-dashboard=false", f"--object-store-memory={10**8}"]
        return self._start([Path(sys.executable).with_name("ray"), "start", "--head", "--block", *options], {})

    def add(self, hide=None, **environment):
        """A node with one core, on which the folder `hide` is empty."""
        command = [sys.executable, "-c", NODE, self.address]
        if hide and isolation() == "namespace":
            command = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hide, *command]
        return self._start(command, environment)

    def _start(self, command, environment):
        log = Path.home() / f"node-{len(self.processes)}.log"
        with log.open("w") as output:
            node = subprocess.Popen(command, env=os.environ | environment, stdout=output, stderr=output, cwd="/")
        self.processes.append(node)
        until(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()
        return node


@contextmanager
def cluster():
    """A head that takes no work, with token authentication."""
    assert isolation(), "mark the test as isolated"
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=os.urandom(16).hex())
    os.environ.update(RAY_health_check_period_ms="500")  # a dead node is missed sooner; each check may still take 10 s
    nodes = Cluster()
    try:
        nodes.add_head()
        yield nodes
    finally:
        for node in nodes.processes:
            kill(node)
