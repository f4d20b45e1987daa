"""One attempt at one call, through a LangChain chat model."""

import asyncio
from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from hourglass.models import faults, network
from hourglass.models.faults import Fault
from hourglass.models.keys import api_key, key_variables
from hourglass.models.messages import to_messages, to_reply, to_tools
from hourglass.models.spec import ModelSpec
from hourglass.state import Reply, Request


class Chat:
    """Any provider that `init_chat_model` knows. OpenAI and Gemini refine it."""

    def __init__(self, spec: ModelSpec) -> None:
        self.spec = spec

    @cached_property
    def client(self) -> BaseChatModel:
        from langchain.chat_models import init_chat_model

        spec = self.spec
        given = spec.model_dump(include={"base_url", "temperature", "max_tokens"}, exclude_none=True)
        if spec.effort:
            given["reasoning_effort"] = spec.effort
        if spec.base_url:  # Left to itself, the integration would send its provider's key there.
            given["api_key"] = api_key(spec) or "none"
        client: BaseChatModel = init_chat_model(spec.model, model_provider=spec.provider, max_retries=0, **given)
        return client

    @cached_property
    def sent(self) -> dict[str, Any]:
        """The settings on the wire. LangChain drops a temperature that a reasoning model would refuse."""
        sent = self.spec.model_dump(include={"effort", "tier", "max_tokens"})
        sent["temperature"] = getattr(self.client, "temperature", None)
        return {name: value for name, value in sent.items() if value is not None}

    async def complete(self, request: Request) -> Reply | Fault:
        try:
            async with asyncio.timeout(network.CALL_SECONDS):
                return to_reply(await self.ask(request), request, self.spec, self.sent)
        except Exception as error:  # Each SDK has its own types, and a garbled body can raise any.
            return self.advised(faults.from_exception(error))

    async def ask(self, request: Request, **options: Any) -> AIMessage:
        client = self.client.bind_tools(to_tools(request)) if request.tools else self.client
        # Without callbacks of its own, a call would stream into the graph that happens to be running it.
        return await client.ainvoke(to_messages(request), {"callbacks": []}, **options)

    def advised(self, fault: Fault) -> Fault:
        message = f"{self.spec.name}: {fault.message}"
        if fault.status == 503 and self.spec.tier == "flex":  # Gemini's way to say it.
            fault = fault.model_copy(update={"kind": "shed"})
        if fault.kind == "setup":
            key = " or ".join(key_variables(self.spec)) or "the provider's variable"
            server = f"the address {self.spec.base_url}, " if self.spec.base_url else ""
            message = f"{message.rstrip('.')}. Check the model's name, its options, {server}and the key in {key}."
        return fault.model_copy(update={"message": message})

    async def aclose(self) -> None:
        """LangChain has no common way to close a client."""
