"""Google's Gemini API."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any

import aiohttp
from google import genai
from google.genai import errors, types
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_google_genai.chat_models import _response_to_result

from hourglass.models import network
from hourglass.models.chat import Chat
from hourglass.models.keys import address, api_key


class Client(ChatGoogleGenerativeAI):
    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        """As LangChain's, but it keeps the tier that served the call, which sets the price."""
        request = self.request(messages, **options)
        try:
            response = await self.async_client.models.generate_content(**request)
        except errors.APIError as error:  # LangChain would call the response's async `json` and never await it.
            error.response = SimpleNamespace(headers=getattr(error.response, "headers", {}))
            raise
        headers = (response.sdk_http_response and response.sdk_http_response.headers) or {}
        said = getattr(response.usage_metadata, "service_tier", None)
        said = said or {name.lower(): value for name, value in headers.items()}.get("x-gemini-service-tier")
        # Gemini sheds a flex call and never moves it to a dearer tier, so silence means the tier that was asked for.
        return self.result(response, said or self.service_tier)

    def request(self, messages: list[BaseMessage], **options: Any) -> dict[str, Any]:
        request = self._prepare_request(messages, **options)
        request["config"].automatic_function_calling = types.AutomaticFunctionCallingConfig(disable=True)
        return request

    def result(self, response: types.GenerateContentResponse, tier: str | None) -> ChatResult:
        if not response.candidates and not (response.prompt_feedback and response.prompt_feedback.block_reason):
            raise ValueError("the reply has no candidate")
        result = _response_to_result(response)
        result.generations[0].message.response_metadata["service_tier"] = getattr(tier, "value", tier)
        return result


class GeminiChat(Chat):
    @cached_property
    def session(self) -> aiohttp.ClientSession:
        return network.session(self.spec)

    @cached_property
    def client(self) -> Client:
        spec, url, key = self.spec, address(self.spec), api_key(self.spec) or "none"
        client = Client(
            model=spec.model,
            api_key=key,
            vertexai=False,
            reasoning_effort=spec.effort,
            service_tier=spec.tier if spec.tier in ("flex", "standard") else None,
            temperature=spec.temperature,
            max_tokens=spec.max_tokens,
            retries=1,  # Attempts, despite the name.
            request_timeout=network.CALL_SECONDS,
            cache=False,  # A user's global LangChain cache would turn k samples into one.
            disable_streaming=True,
        )
        # LangChain has no way to pass a session. Preview models are served by v1beta alone.
        once = types.HttpRetryOptions(attempts=1)
        root = url and url.rstrip("/").removesuffix("/v1beta").removesuffix("/v1")  # The SDK adds its own.
        http = types.HttpOptions(base_url=root, api_version="v1beta", aiohttp_client=self.session, retry_options=once)
        client.client = genai.Client(api_key=key, vertexai=False, http_options=http)
        return client

    async def aclose(self) -> None:
        await self.session.close()
