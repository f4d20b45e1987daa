"""`local:NAME`: a Hugging Face model on this machine, behind a `transformers serve` that we start and stop."""

import asyncio
import contextlib
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
from typing import Any

from hourglass.models import faults
from hourglass.models.faults import Fault
from hourglass.models.openai import OpenAIChat
from hourglass.models.spec import ModelSpec
from hourglass.state import Reply, Request

MAX_TOKENS = 8192
"""The runtime's own default, 1,024, would cut most replies short."""


class LocalChat(OpenAIChat):
    """The first call starts the runtime, which downloads the model if it must."""

    def __init__(self, spec: ModelSpec) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        served = {"base_url": f"http://127.0.0.1:{self._port}/v1", "max_tokens": spec.max_tokens or MAX_TOKENS}
        super().__init__(spec.model_copy(update=served))
        self._turn = asyncio.Lock()  # The runtime serves one call at a time; waiting must not use up a call's deadline.
        self._process: subprocess.Popen[bytes] | None = None
        self._failed: Fault | None = None

    def options(self, request: Request) -> dict[str, Any]:
        """Many models decode greedily unless told otherwise, which would make k samples one."""
        return {"extra_body": {"generation_config": json.dumps({"do_sample": True})}}

    async def complete(self, request: Request) -> Reply | Fault:
        async with self._turn:
            if not self._failed and (self._process is None or self._process.poll() is not None):
                self._failed = await self._start()
            return self._failed or await super().complete(request)

    async def _start(self) -> Fault | None:
        self._stop()
        logging.getLogger(__name__).warning("Loading %s. Its first use downloads it.", self.spec.name)
        command = [sys.executable, "-P", "-m", "hourglass.models.local_runtime", "serve"]
        command += ["--host", "127.0.0.1", "--port", str(self._port), "--", self.spec.model]
        with tempfile.TemporaryFile() as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
            )
            while self._process.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
                    return None
                await asyncio.sleep(0.25)
            log.seek(0)
            said = log.read().decode(errors="replace").strip()
        cause = faults.from_response(None, said.rpartition("Error: ")[2][-500:]).message
        return Fault(kind="setup", message=f"{self.spec.name} could not be loaded: {cause}")

    def _stop(self) -> None:
        if self._process:
            with self._process, contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)  # It has nothing to save, and its engine is a child.
            self._process = None

    async def aclose(self) -> None:
        self._stop()
        await super().aclose()
