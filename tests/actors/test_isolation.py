import socket
from pathlib import Path

import pytest

from tests.helpers import run_arc
from tests.isolation import isolation


@pytest.mark.isolated
def test_an_isolated_test_has_a_private_home_and_reaches_only_its_own_servers(server, tmp_path):
    assert (Path.home() / "ray_bootstrap_config.yaml").read_text() == "{}"
    assert isolation() == "home" or [name for _, name in socket.if_nameindex()] == ["lo"]
    assert run_arc(server, tmp_path).complete
