"""Which key goes to which server. A provider's key goes to that provider, or to this machine, and nowhere else."""

import os
import re
from urllib.parse import urlsplit

from hourglass.models.spec import ModelSpec

VARIABLES = {"openai": ("OPENAI_API_KEY",), "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY")}
HOSTS = {"openai": ".openai.com", "google": ".googleapis.com"}
OWN_MACHINE = ("localhost", "127.0.0.1", "::1")


def key_variables(spec: ModelSpec) -> tuple[str, ...]:
    """The environment variables that may hold this model's key. The first one that is set is used."""
    usual = VARIABLES.get(spec.provider, ())
    if spec.base_url is None or not usual:
        return usual
    host = urlsplit(spec.base_url).hostname or ""
    if host.endswith(HOSTS[spec.provider]):
        return usual
    if host == "openrouter.ai":
        return ("OPENROUTER_API_KEY", "HOURGLASS_API_KEY")
    return ("HOURGLASS_API_KEY", *usual) if on_this_machine(spec) else ("HOURGLASS_API_KEY",)


def on_this_machine(spec: ModelSpec) -> bool:
    return urlsplit(spec.base_url or "").hostname in OWN_MACHINE


def api_key(spec: ModelSpec) -> str | None:
    return next((key for name in key_variables(spec) if (key := os.environ.get(name, "").strip())), None)


def redact(message: str) -> str:
    """Servers echo a key that they refuse, whole or starred, and messages are stored."""
    for name, value in os.environ.items():
        if name.endswith(("_KEY", "_TOKEN", "_SECRET")) and len(value.strip()) >= 6:
            message = message.replace(value.strip(), "[key]")
    return re.sub(r"\b(sk-|AIza)[\w*-]{8,}", "[key]", message)
