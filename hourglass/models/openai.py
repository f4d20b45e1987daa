"""OpenAI, and servers that speak its formats."""

import json
import re
from functools import cached_property
from hashlib import sha256
from typing import Any

import aiohttp
import openai
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import _construct_lc_result_from_responses_api
from openai._vendor.httpx_aiohttp import AiohttpTransport
from openai.types.responses import Response

from hourglass.models import network
from hourglass.models.chat import Chat
from hourglass.models.keys import address, api_key
from hourglass.state import Request


class Client(ChatOpenAI):
    def _get_request_payload(self, *args: Any, **options: Any) -> dict[str, Any]:
        """OpenAI's own models refuse the cap's older name, and Ollama silently ignores the newer."""
        payload = super()._get_request_payload(*args, **options)
        if "max_completion_tokens" in payload and not re.search(r"\b(gpt-|o)\d", self.model_name):
            payload["max_tokens"] = payload.pop("max_completion_tokens")
        return payload

    async def _agenerate(self, messages: Any, stop: Any = None, run_manager: Any = None, **options: Any) -> ChatResult:
        api = self.root_async_client.responses if self.use_responses_api else self.async_client
        raw = await api.with_raw_response.create(**self._get_request_payload(messages, stop=stop, **options))
        return self.read(raw.http_response.json())

    def read(self, body: dict[str, Any]) -> ChatResult:
        """As LangChain would, but also what odd models and servers send. A reply that raises here is paid for again."""
        is_response = isinstance(body.get("output"), list) and not body.get("choices")
        return self._read_response(body) if is_response else self._read_completion(body)

    def _read_response(self, body: dict[str, Any]) -> ChatResult:
        for item in body["output"]:
            if item["type"] == "function_call":
                item["arguments"] = _as_object(item.get("arguments"))
        return _construct_lc_result_from_responses_api(Response.construct(**body))

    def _read_completion(self, body: dict[str, Any]) -> ChatResult:
        if not body.get("choices"):
            raise ValueError(body.get("error") or {"message": "the reply has no choice"})
        choice = body["choices"][0]
        if error := choice.get("error"):
            raise ValueError(error)
        choice["message"] = (choice.get("message") or {}) | {"role": "assistant"}  # Null when blocked.
        message = choice["message"]
        for call in message.get("tool_calls") or ():
            call["function"]["arguments"] = _as_object(call["function"].get("arguments"))
        result = self._create_chat_result(body)
        thinking = message.get("reasoning_content") or message.get("reasoning")
        result.generations[0].message.additional_kwargs["reasoning_content"] = thinking  # Only its length is used.
        return result


def _as_object(arguments: Any) -> str:
    """LangChain takes only text, and raises for any JSON but an object."""
    text = arguments if arguments and isinstance(arguments, str) else json.dumps(arguments or {})
    return text if text.lstrip().startswith("{") else json.dumps({"malformed": text})


class OpenAIChat(Chat):
    @cached_property
    def session(self) -> aiohttp.ClientSession:
        return network.session(self.spec, self.transport.ssl_context)

    @cached_property
    def transport(self) -> AiohttpTransport:
        """The SDK's own session would stop at 1,000 connections and send no keepalive probes."""
        return AiohttpTransport(client=lambda: self.session)

    @cached_property
    def client(self) -> Client:
        spec, url = self.spec, address(self.spec)
        responses = spec.api == "responses" if spec.api else not url and spec.tier != "files"

        async def key() -> str:  # Given an async key, LangChain builds no sync client.
            return api_key(spec) or "none"

        return Client(
            model=spec.model,
            api_key=key,
            base_url=url or "https://api.openai.com/v1",  # Left unset, each library would look for one in its own way.
            use_responses_api=responses,
            store=False if responses else None,
            reasoning_effort=spec.effort,
            service_tier={"flex": "flex", "standard": "default"}.get(spec.tier or ""),
            temperature=spec.temperature,
            max_completion_tokens=spec.max_tokens,
            max_retries=0,
            timeout=openai.Timeout(None, connect=network.CONNECT_SECONDS),
            http_async_client=openai.DefaultAioHttpClient(transport=self.transport),
            cache=False,  # A user's global LangChain cache would turn k samples into one.
            disable_streaming=True,
        )

    def options(self, request: Request) -> dict[str, Any]:
        """The cache key sends calls that share a prefix to the machine that has it cached."""
        return {} if address(self.spec) else {"prompt_cache_key": sha256(request.parts[0].encode()).hexdigest()[:32]}

    async def ask(self, request: Request, **options: Any) -> AIMessage:
        return await super().ask(request, **self.options(request))

    async def aclose(self) -> None:
        await self.session.close()
