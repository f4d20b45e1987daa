"""From a spec to a model. Each provider's libraries are imported only when it is used."""

from importlib.util import find_spec
from typing import Protocol

from hourglass.errors import UserError
from hourglass.models.faults import Fault
from hourglass.models.keys import address, api_key, key_variables, redact
from hourglass.models.spec import ModelSpec
from hourglass.state import Reply, Request

EXAMPLES = "openai:gpt-5.5 or google:gemini-3.1-pro-preview"


class Model(Protocol):
    async def complete(self, request: Request) -> Reply | Fault:
        """Exactly one attempt. Trouble at the provider is returned, not raised."""

    async def aclose(self) -> None: ...


def connect(spec: ModelSpec) -> Model:
    """The model belongs to the event loop of its first call."""
    if spec.provider == "openai":
        from hourglass.models.openai import OpenAIChat

        return OpenAIChat(spec)
    if spec.provider == "google":
        from hourglass.models.gemini import GeminiChat

        return GeminiChat(spec)
    if spec.provider == "local":
        from hourglass.models.local import LocalChat

        return LocalChat(spec)
    from hourglass.models.chat import Chat

    return Chat(spec)


def check_name(spec: ModelSpec) -> None:
    if not spec.provider or not spec.model:
        raise UserError(f"The model {spec.name!r} is not of the form PROVIDER:NAME, such as {EXAMPLES}.")


def preflight(spec: ModelSpec) -> None:
    """Raises UserError for whatever is wrong that can be known with no network."""
    check_name(spec)
    if not spec.is_called:
        return
    if spec.provider not in ("openai", "google"):
        _check_other(spec)
    elif spec.provider == "google" and spec.effort in ("none", "xhigh", "max"):
        raise UserError(f"Gemini has no effort {spec.effort!r}. Choose from: minimal, low, medium, high.")
    else:
        _check_key(spec)


def _check_key(spec: ModelSpec) -> None:
    key, variables = api_key(spec), " or ".join(key_variables(spec))
    if key is None and not address(spec):
        raise UserError(f"{spec.name} needs a key. Set {variables}, or give your own server with --base-url.")
    if key and not (key.isascii() and key.isprintable()):
        raise UserError(f"{variables} holds a character that no key has. Copy the key again.")


def _check_other(spec: ModelSpec) -> None:
    from hourglass.models.chat import Chat

    if spec.tier in ("flex", "batch"):
        raise UserError(f"The {spec.tier} tier is for openai: and google: models, not {spec.name}.")
    if spec.provider == "local":
        if not all(map(find_spec, ("transformers", "torch", "accelerate", "fastapi", "uvicorn"))):
            raise UserError(
                f"{spec.name} needs the extra hourglass-reasoning[local]. In a checkout: pip install '.[local]'"
            )
        return
    try:
        _ = Chat(spec).client
    except Exception as error:  # Each integration complains in its own way of a missing package or key.
        if "Unsupported" in str(error):
            raise UserError(
                f"Unknown provider {spec.provider!r}. Use openai, google, local, replay, or one that LangChain's "
                f"init_chat_model knows, as in {EXAMPLES}."
            ) from None
        raise UserError(f"{spec.name}: {redact(str(error))}") from None
