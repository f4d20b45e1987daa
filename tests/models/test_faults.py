import asyncio
import pickle
import socket
from contextlib import aclosing

import pytest
from aiohttp import web

from hourglass.models import ModelSpec, connect
from hourglass.models.faults import from_exception
from hourglass.state import Request
from tests.loopback import Failure, Loopback


@pytest.mark.parametrize(
    ("failure", "kind"),
    [
        (Failure("throttled"), "throttled"),
        (Failure("quota"), "quota"),
        (Failure(402), "quota"),
        (Failure("server"), "transient"),
        (Failure(500, body={"error": {"message": "Context size has been exceeded."}}), "transient"),
        (Failure(413, body="Request Entity Too Large"), "transient"),
        (Failure("disconnect"), "transient"),
        (Failure(502, body="<html>Bad gateway</html>"), "transient"),
        (Failure(200, body="<html>Sign in</html>"), "transient"),
        (Failure(200, body={"error": {"code": "server_error", "message": "Upstream died."}}), "transient"),
        (Failure("key"), "setup"),
        (Failure("model"), "setup"),
        (Failure("parameter"), "setup"),
        (Failure("too_long"), "rejected"),
    ],
    ids=str,
)
async def test_a_failure_is_one_attempt_and_travels_as_data(ask, server, failure, kind):
    fault = await ask(failure)
    assert (fault.kind, len(server.requests)) == (kind, 1)
    assert pickle.loads(pickle.dumps(fault)) == fault


@pytest.mark.parametrize(
    ("wire", "status", "body", "kind", "said"),
    [
        ("chat", 200, {"choices": [{"finish_reason": "abort"}]}, "transient", "gave up"),
        ("chat", 200, {"choices": [{"finish_reason": "insufficient_system_resource"}]}, "transient", "gave up"),
        ("responses", 200, {"output": [], "status": "failed"}, "transient", "gave up"),
        ("gemini", 200, {"promptFeedback": {"safetyRatings": []}}, "transient", "no candidate"),
        ("chat", 200, {"choices": []}, "transient", "no choice"),
        ("chat", 200, "<html>Welcome</html>", "transient", "--base-url"),
        ("chat", 200, {"error": {"code": "401", "message": "Who?"}}, "setup", "Who?"),
        ("chat", 403, {"error": {"message": "Your input was flagged."}}, "rejected", "flagged"),
    ],
)
async def test_a_servers_trouble_is_never_taken_for_the_models_answer(ask, status, body, kind, said):
    fault = await ask(Failure(status, body=body))
    assert fault.kind == kind and said in fault.message


async def test_a_call_is_cut_off_only_if_it_reached_the_server(ask):
    assert (await ask(Failure("disconnect"))).is_cut_off
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        fault = await ask("Unheard.", base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
    assert fault.kind == "transient" and not fault.is_cut_off


async def test_a_shed_flex_call_is_told_from_throttling(ask):
    assert (await ask(Failure("shed"), tier="flex")).kind == "shed"


async def test_throttling_says_how_long_to_wait(ask):
    assert (await ask(Failure("throttled", retry_after=7))).retry_after == 7


@pytest.mark.parametrize("wire", ["chat"])
@pytest.mark.parametrize(("header", "seconds"), [("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None), ("-3", 0)])
async def test_retry_after_may_be_a_date_or_nonsense(ask, header, seconds):
    assert (await ask(Failure("throttled", retry_after=header))).retry_after == seconds


async def test_an_echoed_key_and_escape_codes_never_reach_the_message(ask, monkeypatch):
    monkeypatch.setenv("HOURGLASS_API_KEY", "open-sesame")
    fault = await ask(Failure(401, body={"error": {"code": 401, "message": "\x1b[2JBad key open-sesame"}}))
    assert "Bad key [key]" in fault.message and "\x1b" not in fault.message and "HOURGLASS_API_KEY" in fault.message


async def test_a_call_that_never_ends_has_a_deadline(ask, monkeypatch):
    monkeypatch.setattr("hourglass.models.network.CALL_SECONDS", 0.2)
    assert (await ask(lambda: asyncio.Event().wait())).is_cut_off


async def test_a_response_with_no_end_is_given_up_at_the_limit(wire, monkeypatch):
    async def babble(request):
        await (response := web.StreamResponse()).prepare(request)
        while True:
            await response.write(b" " * 2**16)
            await asyncio.sleep(0)

    monkeypatch.setattr("hourglass.models.network.MOST_BYTES", 2**20)
    monkeypatch.setattr(Loopback, "routes", lambda self: [web.post("/{path:.*}", babble)])
    with Loopback() as server:
        async with aclosing(connect(ModelSpec(**server.model(wire)))) as model:
            fault = await model.complete(Request(parts=("Hello.",)))
    assert fault.kind == "transient" and "limit of 1 MiB" in fault.message


async def test_hundreds_of_silent_calls_are_in_flight_at_once_on_sockets_kept_alive(server, wire):
    everyone, kept_alive = asyncio.Barrier(150), []

    async def reply(prompt):
        if server.in_flight == 150:
            sockets = [
                connection.transport.get_extra_info("socket") for connection in model.session.connector._acquired
            ]
            kept_alive.extend(sock.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE) for sock in sockets)
        await everyone.wait()
        return "ok"

    server.reply = reply
    model = connect(ModelSpec(**server.model(wire)))
    replies = await asyncio.gather(*(model.complete(Request(parts=("Hello.",))) for _ in range(150)))
    await model.aclose()
    assert {reply.text for reply in replies} == {"ok"} and kept_alive and all(kept_alive)


def test_a_key_that_a_client_misses_only_when_called_is_a_matter_of_setup():
    assert from_exception(TypeError("Could not resolve authentication method.")).kind == "setup"
