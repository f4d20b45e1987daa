"""A failed attempt, as data: providers' exceptions do not survive pickling, and callers only need the kind."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from hourglass.models.keys import redact
from hourglass.state import Reply, Value

Kind = Literal["throttled", "shed", "transient", "quota", "setup", "rejected"]


class Fault(Value):
    kind: Kind
    """`throttled` (we call too much), `shed` (the flex tier has no room) and `transient` pass with time; `quota` needs
    money or tomorrow; `setup` is a wrong key, model or parameter; `rejected` is a request that can never succeed."""
    message: str
    retry_after: float | None = None
    status: int | None = None
    connected: bool = True
    """False if the request never left, however long that took."""

    @property
    def is_cut_off(self) -> bool:
        """Whether the model may have answered unheard. With a 500 or 503, the provider itself says that it did not."""
        return self.kind == "transient" and self.connected and self.status not in (500, 503)


def is_final(outcome: Reply | Fault) -> bool:
    """Whether another attempt would be pointless."""
    return isinstance(outcome, Reply) or outcome.kind == "rejected"


# Gemini words its per-minute limit as "exceeded your current quota" too, so only codes and quota names tell them apart.
SPENT = re.compile(
    r"insufficient_quota|billing_hard_limit|billing_not_active|PerDay|\bper day\b|limit: 0\b"
    r"|credit balance|credits are depleted|spend(ing)?[ _](cap|limit)",
    re.IGNORECASE,
)
UNSERVABLE = re.compile(
    r"context[ _](length|window|size)|maximum number of tokens|prompt is too long|string_above_max_length"
    r"|tokens exceed the configured limit|model takes at most"
    r"|invalid_prompt|content_filter|content_policy|input was flagged",
    re.IGNORECASE,
)
RETRY_IN = re.compile(r'(?:"retryDelay": "|(?:try again|retry) in )(\d+(?:\.\d+)?)(ms|s)', re.IGNORECASE)


def from_response(status: int | None, body: Any, headers: Mapping[str, str] | None = None) -> Fault:
    """The fault in a provider's error body. `status` is None when there was no HTTP error, as in a batch's lines."""
    text = body if isinstance(body, str) else json.dumps(body, default=str)
    message = f"HTTP {status}: {_message(body)}" if status else _message(body)
    if status == 400 and re.search("API[ _]key", text, re.IGNORECASE):  # Gemini's way to say 401.
        status = 401
    after = _retry_after(headers or {}, text)
    return Fault(kind=_kind(status, text), message=_fit(message), retry_after=after, status=status)


def from_exception(error: BaseException) -> Fault:
    """Every SDK raises its own types, and LangChain wraps some of them, but all carry a status and a body."""
    from aiohttp import ClientConnectorError, ConnectionTimeoutError

    causes = [error]
    while isinstance(causes[-1].__cause__, Exception):
        causes.append(causes[-1].__cause__)
    for cause in causes:
        status = getattr(cause, "status_code", None) or getattr(cause, "code", None)
        if isinstance(status, int):
            body = getattr(cause, "body", None) or getattr(cause, "details", None) or str(cause)
            return from_response(status, body, getattr(getattr(cause, "response", None), "headers", None))
    if error.args and isinstance(body := error.args[0], dict):  # Gateways put errors in a 200.
        code = str(body.get("code"))
        return from_response(int(code) if re.fullmatch("[45][0-9][0-9]", code) else None, body)
    if isinstance(error, TypeError) and "authentication" in str(error):  # Anthropic misses its key only at a call.
        return Fault(kind="setup", message="no key is set")
    cause = causes[-1]  # The wrappers blur it: OpenAI's calls a refused connection a time-out.
    if isinstance(cause, AttributeError | LookupError | TypeError | json.JSONDecodeError):  # A client has tripped.
        return from_response(None, f"the server's reply is not in this API's format. Check --base-url. ({cause!r})")
    fault = from_response(None, f"{type(cause).__name__}: {str(cause) or 'no answer from the server'}")
    connected = not any(isinstance(cause, ClientConnectorError | ConnectionTimeoutError) for cause in causes)
    return fault.model_copy(update={"connected": connected})


def of_unfinished_job(job: str, state: str) -> Fault:
    """For a request that a batch job ended without. Whoever cancels a job wants the run to stop, not to try again."""
    return Fault(kind="quota" if state == "cancelled" else "transient", message=f"batch job {job} ended as {state}")


def _kind(status: int | None, text: str) -> Kind:
    if status == 402 or SPENT.search(text):
        return "quota"
    if "Request too large for" in text:  # It exceeds the account's tokens a minute: no fault of the model's.
        return "transient"
    if status in (None, 400, 403, 413, 422) and UNSERVABLE.search(text):
        return "rejected"
    if status == 429 and re.search("resource.unavailable", text, re.IGNORECASE):
        return "shed"
    if status == 429 or "token_limit_exceeded" in text:  # The latter is a full batch queue.
        return "throttled"
    if status is None or status >= 500 or status in (408, 409, 413, 425, 499):
        return "transient"
    return "setup"


def _message(body: Any) -> str:
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        return _message(inner)
    return str(body)


def _fit(message: str) -> str:
    """One printable line with no key in it."""
    return " ".join("".join(c if c.isprintable() else " " for c in redact(message)[:600]).split())


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    try:
        if value := headers.get("retry-after-ms"):
            return max(0.0, float(value) / 1000)
        if value := headers.get("retry-after"):
            is_date = value[0].isalpha()
            return max(0.0, parsedate_to_datetime(value).timestamp() - time.time() if is_date else float(value))
    except ValueError:
        pass  # A malformed header is as good as none.
    if match := RETRY_IN.search(text):
        return float(match[1]) / (1000 if match[2] == "ms" else 1)
    return None
