"""HTTP for thousands of calls that each stay silent for minutes."""

import socket
from ssl import SSLContext

import aiohttp

from hourglass.models.keys import on_this_machine
from hourglass.models.spec import ModelSpec

CALL_SECONDS = 3600
CONNECT_SECONDS = 120
KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 8}  # macOS has the second.


def session(spec: ModelSpec, ssl: SSLContext | bool = True) -> aiohttp.ClientSession:
    """With no cap on connections: the run's own limit is the only one. Needs a running event loop."""
    # Idle connections close before a server's usual five seconds, so that none is reused as the server drops it.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=4, socket_factory=_socket, ssl=ssl)
    return aiohttp.ClientSession(connector=connector, trust_env=not on_this_machine(spec))  # For proxies.


def _socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """Keepalive probes stop a NAT from dropping the connection while the model thinks."""
    sock = socket.socket(*address[:3])
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in KEEPALIVE.items():
        if hasattr(socket, name):
            sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return sock
