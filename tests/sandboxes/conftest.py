import pytest

from hourglass.sandboxes import linux


@pytest.fixture(params=["linux", "wasi"])
def each_sandbox(request, monkeypatch):
    if request.param == "linux" and not linux.can_confine():
        pytest.skip(linux.obstacle())
    monkeypatch.setenv("HOURGLASS_SANDBOX", request.param)
