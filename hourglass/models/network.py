"""HTTP for thousands of calls that each stay silent for minutes."""

import socket
from collections.abc import AsyncIterator
from ssl import SSLContext
from typing import Any, cast

import aiohttp

from hourglass.models.keys import on_this_machine
from hourglass.models.spec import ModelSpec

CALL_SECONDS = 3600
CONNECT_SECONDS = 120
MOST_BYTES = 32 * 2**20
"""Of one response. The longest real reply, with its thinking and JSON's escapes, is a tenth of this."""
KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 8}  # macOS has the second.


def session(spec: ModelSpec, ssl: SSLContext | bool = True) -> aiohttp.ClientSession:
    """With no cap on connections: the run's own limit is the only one. Needs a running event loop."""
    # Idle connections close before a server's usual five seconds, so that none is reused as the server drops it.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=4, socket_factory=_socket, ssl=ssl)
    return aiohttp.ClientSession(
        connector=connector,
        trust_env=not on_this_machine(spec),  # For proxies.
        middlewares=() if spec.tier == "batch" else (_capping,),  # A job's replies all come in one response.
    )


async def _capping(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    response = await send(request)
    response.content = cast(aiohttp.StreamReader, _CappedBody(response.content))
    return response


class _CappedBody:
    """Neither SDK limits what it reads, so a response with no end would fill the memory."""

    def __init__(self, body: aiohttp.StreamReader) -> None:
        self._body = body

    def __getattr__(self, name: str) -> Any:
        return getattr(self._body, name)

    async def iter_chunked(self, size: int) -> AsyncIterator[bytes]:
        async for chunk in self._body.iter_chunked(size):
            if self._body.total_bytes > MOST_BYTES:
                raise ValueError(f"the response is longer than the limit of {MOST_BYTES >> 20} MiB")
            yield chunk

    async def read(self) -> bytes:
        return b"".join([chunk async for chunk in self.iter_chunked(2**16)])


def _socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """Keepalive probes stop a NAT from dropping the connection while the model thinks."""
    sock = socket.socket(*address[:3])
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in KEEPALIVE.items():
        if hasattr(socket, name):
            sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return sock
