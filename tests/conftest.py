import os

import pytest

from tests.helpers import REPLY
from tests.isolation import pytest_pyfunc_call  # noqa: F401
from tests.loopback import Loopback


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    """No test can spend money, whatever the developer's shell holds."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "_API_BASE")) or name.startswith(("LANGSMITH_", "LANGCHAIN_")):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    """A provider that answers every stage with a right program. Set `server.reply` for anything else."""
    with Loopback(lambda prompt: REPLY) as server:
        yield server
        assert not server.crashes
