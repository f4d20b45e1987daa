import pytest
from pydantic import ValidationError

from hourglass.errors import UserError
from hourglass.models import ModelSpec, connect, preflight
from hourglass.models.keys import api_key, on_this_machine
from hourglass.state import Request
from tests.loopback import Loopback


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"name": "gpt-5.5"}, "PROVIDER:NAME"),
        ({"name": "openai:"}, "PROVIDER:NAME"),
        ({"name": "opnai:gpt-5.5"}, "Unknown provider 'opnai'"),
        ({"name": "openai:gpt-5.5"}, "Set OPENAI_API_KEY"),
        ({"name": "google:gemini-3.1-pro-preview"}, "Set GOOGLE_API_KEY or GEMINI_API_KEY"),
        ({"name": "google:gemini-3.1-pro-preview", "effort": "max"}, "minimal, low, medium, high"),
        ({"name": "cohere:command"}, "langchain-cohere"),
        ({"name": "cohere:command", "tier": "batch"}, "openai: and google:"),
    ],
)
def test_preflight_says_what_to_set(fields, advice):
    with pytest.raises(UserError, match=advice):
        preflight(ModelSpec(**fields))


@pytest.mark.parametrize("url", ["localhost:8000", "http://me:hunter2@host/v1", "https://host/v1?key=hunter2"])
def test_a_url_must_be_whole_and_hold_no_secret(url):
    with pytest.raises(ValidationError) as error:
        ModelSpec(name="openai:model", base_url=url)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("price", ["5", "5,-1", "a,b", "nan,1", "1,2,3,4"])
def test_a_price_is_two_or_three_rates(price):
    with pytest.raises(ValidationError):
        ModelSpec(name="openai:model", price=price)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        (None, "openai"),
        ("https://eu.api.openai.com/v1", "openai"),
        ("http://localhost:8000/v1", "openai"),
        ("https://openrouter.ai/api/v1", "router"),
        ("https://api.openai.com.example/v1", None),
        ("https://GPU-1.lab.example:8000/v1", "lab"),
        ("https://gpu.1.lab.example/v1", None),
    ],
)
def test_a_providers_key_is_not_meant_for_other_hosts(monkeypatch, url, key):
    monkeypatch.setenv("OPENAI_API_KEY", "openai")
    monkeypatch.setenv("OPENROUTER_API_KEY", "router")
    monkeypatch.setenv("HOURGLASS_GPU__1_LAB_EXAMPLE_API_KEY", "lab")
    assert api_key(ModelSpec(name="openai:model", base_url=url)) == key


async def test_ones_own_server_needs_no_key_and_gets_the_one_set_for_it(ask, server, wire, monkeypatch):
    preflight(ModelSpec(**server.model(wire)))
    assert (await ask("ok")).text == "ok"
    monkeypatch.setenv("HOURGLASS_API_KEY", "open-sesame\n")
    await ask("ok")
    assert server.headers[1]["x-goog-api-key" if wire == "gemini" else "Authorization"].endswith("open-sesame")


async def test_another_provider_goes_through_langchain(server, monkeypatch):
    for name, value in {"ENDPOINT": server.gemini_url, "API_KEY": "key"}.items():
        monkeypatch.setenv(f"AZURE_OPENAI_{name}", value)
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-01-01")
    preflight(spec := ModelSpec(name="azure_openai:gpt-4.1"))
    reply = await connect(spec).complete(Request(parts=("Hello.",)))
    assert reply.text == "ok" and reply.usage.cost_usd > 0


async def test_another_providers_key_does_not_follow_a_base_url_either(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure")
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-01-01")
    with Loopback() as server:
        spec = ModelSpec(name="azure_openai:gpt-4.1", base_url=f"{server.gemini_url}/openai")
        assert (await connect(spec).complete(Request(parts=("Hello.",)))).text == "ok"
    assert "azure" not in " ".join(server.headers[0].getall("api-key") + server.headers[0].getall("Authorization", []))


@pytest.mark.parametrize(
    ("wire", "variable"),
    [("chat", "OPENAI_BASE_URL"), ("chat", "OPENAI_API_BASE"), ("gemini", "GOOGLE_GEMINI_BASE_URL")],
)
async def test_an_address_from_the_environment_is_ones_own_server_too(ask, server, wire, variable, monkeypatch):
    fields = server.model(wire)
    monkeypatch.setenv(variable, fields["base_url"])
    preflight(spec := ModelSpec(name=fields["name"]))
    assert on_this_machine(spec) and (await ask("ok", base_url=None)).text == "ok"


async def test_a_proxy_is_not_used_for_this_machine(ask, monkeypatch):
    with Loopback(lambda prompt: "from the proxy") as proxy:
        monkeypatch.setenv("http_proxy", proxy.gemini_url)
        assert (await ask("direct")).text == "direct"
