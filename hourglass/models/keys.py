"""Which server a call goes to, and with which key. One server's key never goes to another."""

import os
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from hourglass.errors import UserError
from hourglass.models.spec import ModelSpec

VARIABLES = {"openai": ("OPENAI_API_KEY",), "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY")}
HOSTS = {"openai": ".openai.com", "google": ".googleapis.com"}
ADDRESS_VARIABLES = {"openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"), "google": ("GOOGLE_GEMINI_BASE_URL",)}
ANY_HOST = "HOURGLASS_API_KEY"
OWN_MACHINE = ("localhost", "127.0.0.1", "::1")


def address(spec: ModelSpec) -> str | None:
    """Where the model's calls go: its own URL, or the one that the provider's client would read. None: the provider."""
    return spec.base_url or _first_set(ADDRESS_VARIABLES.get(spec.provider, ()))


def on_this_machine(spec: ModelSpec) -> bool:
    return _host(spec) in OWN_MACHINE


def key_variables(spec: ModelSpec) -> tuple[str, ...]:
    """The environment variables that may hold this model's key. The first one that is set is used."""
    usual = VARIABLES.get(spec.provider, ())
    if spec.base_url is None:  # An address in the environment is set together with the key that is meant for it.
        return usual
    if usual and _host(spec).endswith(HOSTS[spec.provider]):
        return usual
    return _own_variable(_host(spec)), ANY_HOST, *(usual if on_this_machine(spec) else ())


def api_key(spec: ModelSpec) -> str | None:
    return _first_set(key_variables(spec))


def refuse_shared_key(specs: Iterable[ModelSpec]) -> None:
    """A key that names no host was issued by one of them, and nothing tells which."""
    hosts = sorted({_host(spec) for spec in specs if spec.is_called and ANY_HOST in key_variables(spec)})
    sharing = [host for host in hosts if not _first_set((_own_variable(host),))]
    if len(sharing) > 1 and _first_set((ANY_HOST,)):
        raise UserError(
            f"{ANY_HOST} would be sent to {' and '.join(sharing)}. Unset it, and give each server that needs a key "
            f"its own: {', '.join(map(_own_variable, sharing))}."
        )


def _host(spec: ModelSpec) -> str:
    return urlsplit(address(spec) or "").hostname or ""


def _own_variable(host: str) -> str:
    """A hyphen takes two underscores, so that `api-x.com` does not get the key of `api.x.com`."""
    name = re.sub(r"\W", "_", host.upper().replace("-", "__"))
    return "OPENROUTER_API_KEY" if host == "openrouter.ai" else f"HOURGLASS_{name}_API_KEY"


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next((value for name in variables if (value := os.environ.get(name, "").strip())), None)


def redact(message: str) -> str:
    """Servers echo a key that they refuse, whole or starred, and messages are stored."""
    for name, value in os.environ.items():
        if name.endswith(("_KEY", "_TOKEN", "_SECRET")) and len(value.strip()) >= 6:
            message = message.replace(value.strip(), "[key]")
    return re.sub(r"\b(sk-|AIza)[\w*-]{8,}", "[key]", message)
