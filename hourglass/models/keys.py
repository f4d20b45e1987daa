"""Which server a call goes to, and with which key. A provider's key never goes to someone else's `base_url`."""

import os
import re
from urllib.parse import urlsplit

from hourglass.models.spec import ModelSpec

VARIABLES = {"openai": ("OPENAI_API_KEY",), "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY")}
HOSTS = {"openai": ".openai.com", "google": ".googleapis.com"}
ADDRESS_VARIABLES = {"openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"), "google": ("GOOGLE_GEMINI_BASE_URL",)}
OWN_MACHINE = ("localhost", "127.0.0.1", "::1")


def address(spec: ModelSpec) -> str | None:
    """Where the model's calls go: its own URL, or the one that the provider's client would read. None: the provider."""
    return spec.base_url or _first_set(ADDRESS_VARIABLES.get(spec.provider, ()))


def on_this_machine(spec: ModelSpec) -> bool:
    return urlsplit(address(spec) or "").hostname in OWN_MACHINE


def key_variables(spec: ModelSpec) -> tuple[str, ...]:
    """The environment variables that may hold this model's key. The first one that is set is used."""
    usual = VARIABLES.get(spec.provider, ())
    if spec.base_url is None:  # An address in the environment is set together with the key that is meant for it.
        return usual
    host = urlsplit(spec.base_url).hostname or ""
    if usual and host.endswith(HOSTS[spec.provider]):
        return usual
    if host == "openrouter.ai":
        return ("OPENROUTER_API_KEY", "HOURGLASS_API_KEY")
    return ("HOURGLASS_API_KEY", *usual) if on_this_machine(spec) else ("HOURGLASS_API_KEY",)


def api_key(spec: ModelSpec) -> str | None:
    return _first_set(key_variables(spec))


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next((value for name in variables if (value := os.environ.get(name, "").strip())), None)


def redact(message: str) -> str:
    """Servers echo a key that they refuse, whole or starred, and messages are stored."""
    for name, value in os.environ.items():
        if name.endswith(("_KEY", "_TOKEN", "_SECRET")) and len(value.strip()) >= 6:
            message = message.replace(value.strip(), "[key]")
    return re.sub(r"\b(sk-|AIza)[\w*-]{8,}", "[key]", message)
