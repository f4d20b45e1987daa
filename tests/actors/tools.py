"""Real Ray nodes as processes, and a provider that holds calls in flight. For isolated tests only."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.helpers import COMMAND, REPLY, write_tasks
from tests.isolation import isolation

# What `ray start --address` does. That command is only for a Ray that listens beyond loopback.
NODE = """
import signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams
ports = dict(min_worker_port=0, max_worker_port=0, node_manager_port=0, dashboard_agent_listen_port=0)
Node(RayParams(gcs_address=sys.argv[1], num_cpus=1, object_store_memory=10**8, include_log_monitor=False, **ports))
print("Ray runtime started", flush=True)
signal.pause()
"""


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


def family(pid=None):
    return psutil.Process(pid).children(recursive=True)


def living(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(lives, processes))


def actors(kind, pid=None):
    def is_one(process):
        with suppress(psutil.NoSuchProcess):
            return "".join(process.cmdline()).startswith(f"ray::{kind}")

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
    return subprocess.Popen(list(map(str, [*command, *data, *options])), stdout=subprocess.PIPE, text=True, **popen)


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
    nodes = Cluster()
    try:
        nodes.add_head()
        yield nodes
    finally:
        for node in nodes.processes:
            kill(node)
