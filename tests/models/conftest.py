import pytest

from hourglass.models import ModelSpec, connect
from hourglass.state import Request
from tests.loopback import Loopback


@pytest.fixture(params=["chat", "responses", "gemini"])
def wire(request):
    return request.param


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


@pytest.fixture
def ask(server, wire):
    """One call through the real client, which the server answers with `reply`."""

    async def ask(reply, request=None, **options):
        server.reply = lambda prompt: reply() if callable(reply) else reply
        model = connect(ModelSpec(**server.model(wire) | options))
        try:
            return await model.complete(request or Request(parts=("Task. ", "Brief.")))
        finally:
            await model.aclose()

    return ask
