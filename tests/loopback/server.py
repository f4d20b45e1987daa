import asyncio
import inspect
import threading

from aiohttp import web

from tests.loopback.formats import Failure, prompt_of, render


class Loopback:
    """`reply` takes the prompt, and also the JSON body if it has a parameter named `body`."""

    def __init__(self, reply=lambda prompt: "ok", port=0, record=True):
        self.reply, self.port, self.record = reply, port, record
        self.prompts, self.requests, self.headers = [], [], []
        self.in_flight = self.most_in_flight = 0
        self.crashes = []

    @property
    def openai_url(self):
        return f"{self.gemini_url}/v1"

    @property
    def gemini_url(self):
        return f"http://127.0.0.1:{self.port}"

    def model(self, wire="chat"):
        """The fields of a ModelSpec that reaches this server in that wire format."""
        if wire == "gemini":
            return {"name": "google:gemini-3.1-pro-preview", "base_url": self.gemini_url}
        return {"name": "openai:gpt-5.5", "base_url": self.openai_url, "api": wire}

    def routes(self):
        return [
            web.post("/v1/chat/completions", self._handler("chat")),
            web.post("/openai/deployments/{name}/chat/completions", self._handler("chat")),  # Azure.
            web.post("/v1/responses", self._handler("responses")),
            web.post("/v1beta/models/{model}:generateContent", self._handler("gemini")),
        ]

    async def script(self, body):
        prompt = prompt_of(body)
        if self.record:
            self.prompts.append(prompt)
            self.requests.append(body)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            wants_body = "body" in inspect.signature(self.reply).parameters
            reply = self.reply(prompt, body=body) if wants_body else self.reply(prompt)
            return await reply if inspect.isawaitable(reply) else reply
        except Exception as error:  # A 500 would be retried for minutes; a 400 ends the test at once.
            self.crashes.append(error)
            return Failure(400, body={"error": {"message": f"The test's script raised {error!r}"}})
        finally:
            self.in_flight -= 1

    def _handler(self, wire):
        async def handle(request):
            body = await request.json()
            if self.record:
                self.headers.append(request.headers)
            reply = await self.script(body)
            if isinstance(reply, Failure) and reply.kind == "disconnect":
                request.transport.abort()
                return web.Response()
            status, headers, payload = render(wire, reply, body)
            if isinstance(payload, str):
                return web.Response(text=payload, status=status, headers=headers)
            return web.json_response(payload, status=status, headers=headers)

        return handle

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=4096).start()
        self.port = self._runner.addresses[0][1]

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self.crashes:
            raise self.crashes[0]
