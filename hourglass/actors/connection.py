"""This process's connection to Ray: the user's own, a cluster that we join, or a private Ray that we start."""

import asyncio
import logging
import os
import re
import secrets
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil
import ray
from ray._private import ray_constants
from ray._private.authentication_test_utils import reset_auth_token_state
from ray.job_config import JobConfig

from hourglass.errors import UserError
from hourglass.threads import cores

OBJECT_STORE_BYTES = 256 * 2**20


class _Connection:
    """A process has one connection, so runs side by side share it, and the last to leave closes it."""

    def __init__(self) -> None:
        # Ray's processes die with the thread that started them, so that thread has to last.
        self.thread = ThreadPoolExecutor(1, thread_name_prefix="hourglass-ray")
        self._stack = ExitStack()
        self._runs = 0
        self._address: str | None = None

    def enter(self, address: str | None) -> None:
        self._runs += 1
        if not ray.is_initialized():
            self._address = address
            try:
                self._stack.enter_context(_joined(address) if address else _private_ray())
            except Exception as error:  # Ray raises a bare one when a start times out
                raise _refusal(address, error) from None
        elif address not in (None, "auto", self._address, current := ray.get_runtime_context().gcs_address):
            raise UserError(f"--ray {address}: this process is already connected to the Ray at {current}.")

    def leave(self) -> None:
        self._runs -= 1
        if not self._runs:
            self._address = None
            self._stack.close()


_connection = cache(_Connection)


@asynccontextmanager
async def connected(address: str | None) -> AsyncIterator[None]:
    connection = _connection()
    try:
        await asyncio.shield(asyncio.wrap_future(connection.thread.submit(connection.enter, address)))
        yield
    finally:
        await asyncio.shield(asyncio.wrap_future(connection.thread.submit(connection.leave)))


@contextmanager
def _private_ray() -> Iterator[None]:
    """A Ray on loopback alone, with a token that is never written down, which asks nothing of the network."""
    with ExitStack() as stack:
        # Not TMPDIR, whose path may leave no room for the names of Ray's sockets.
        under = os.environ.get("RAY_TMPDIR", "/tmp")
        folder = stack.enter_context(tempfile.TemporaryDirectory("", "hourglass-", under, ignore_cleanup_errors=True))
        stack.callback(_kill_leftovers, folder)
        stack.callback(reset_auth_token_state)
        stack.enter_context(
            _environment(
                RAY_AUTH_MODE="token",
                RAY_AUTH_TOKEN=secrets.token_hex(32),
                RAY_USAGE_STATS_ENABLED="0",
                RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # on Linux too, this keeps Ray on loopback
                RAY_worker_niceness="0",  # at Ray's 15, any other work on the machine starves the run
                RAY_JOB_CONFIG_JSON_ENV_VAR="{}",  # inside a Ray job, it names files that only that cluster has
            )
        )
        reset_auth_token_state()
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        # Whatever the flags say, the API server asks cloud metadata addresses where it is running.
        stack.enter_context(patch("ray._private.node.Node.start_api_server", lambda *_, **__: None))
        options = {"num_cpus": cores(), "num_gpus": 0, "object_store_memory": OBJECT_STORE_BYTES}
        stack.enter_context(_initialised("local", include_dashboard=False, _temp_dir=folder, **options))
        stack.enter_context(_swept_after_a_kill(folder))
        yield


def _kill_leftovers(folder: str) -> None:
    """When a start fails halfway, Ray forgets the processes that it has started."""
    for process in _processes_in(folder):
        with suppress(psutil.Error):
            process.kill()


def _processes_in(folder: str) -> Iterator[psutil.Process]:
    """The processes that we started for the Ray whose files are in this folder."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if f"{folder}/session" in " ".join(child.cmdline()):
                yield child


@contextmanager
def _swept_after_a_kill(folder: str) -> Iterator[None]:
    """If this process is killed, Ray's die with it, except two agents that would wait minutes to report that."""
    ours = {process.pid for process in _processes_in(folder)}
    agents = [
        str(process.pid)
        for process in psutil.process_iter(["ppid", "name"])
        if process.info["ppid"] in ours and process.info["name"].endswith("Agent")
    ]
    command = ["sh", "-c", 'read _; kill -9 "$@"; sleep 1; rm -rf "$0"', folder, *agents]
    with Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True) as sweeper:
        try:
            yield
        finally:
            sweeper.kill()


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if address != "auto":
        if "://" in address or not (parts := urlsplit(f"//{address}")).port:
            raise ValueError("that is not of the form HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), timeout=5).close()  # Ray is slow to notice
    # One attempt. On a port that is not the head's, such as the dashboard's, Ray's twenty would take twelve minutes.
    with _environment(RAY_gcs_server_port_wait_time_s="1"), _initialised(address):
        yield


def _refusal(address: str | None, error: Exception) -> UserError:
    cause = re.split(r"\.?\n|\.(?: |$)", str(error).strip())[0]  # Ray's further sentences are about its own API
    if not address:
        return UserError(
            f"The local Ray did not start: {cause}. It needs spare CPU to start, and room in RAY_TMPDIR or /tmp."
        )
    return UserError(
        f"--ray {address}: {cause}. Give `auto` or the head's HOST:PORT (not the dashboard's), on a machine of "
        "that cluster, with the same RAY_AUTH_MODE and RAY_AUTH_TOKEN."
    )


@contextmanager
def _initialised(address: str, **options: Any) -> Iterator[None]:
    with (
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),  # under `uv run`, packages go missing
        patch("ray._private.worker._worker_logs_enabled", False),  # Ray prints its own errors on standard output
        _environment(PYTHONBREAKPOINT=os.environ.get("PYTHONBREAKPOINT", "")),  # Ray would leave its own debugger set
    ):
        try:
            # Unless told that this is a client, Ray lets a file in the working folder hide any module from workers.
            job = JobConfig()
            job._client_job = not {"", str(Path.cwd())} & set(sys.path)
            ray.init(address, job_config=job, logging_level=logging.ERROR, log_to_driver=False, **options)
            yield
        finally:
            ray.shutdown(wait_for_processes=True)


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)
