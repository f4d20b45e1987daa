"""Both providers' batch APIs, answered by the same script as live calls."""

import json
import time
from dataclasses import dataclass, field

from aiohttp import web

from tests.loopback.formats import Failure, render
from tests.loopback.server import Loopback


@dataclass
class Job:
    id: str
    label: str
    wire: str
    bodies: dict
    created: int = field(default_factory=lambda: int(time.time()))
    state: str = "running"
    replies: dict = field(default_factory=dict)


def reply_line(name, wire, reply, body):
    status, _, payload = render(wire, reply, body)
    return {"id": "r", "custom_id": name, "response": {"status_code": status, "body": payload}, "error": None}


class BatchLoopback(Loopback):
    """`ending(job)` is asked at each poll: "running", "completed", "full" (the queue is), or "expired" or "cancelled"
    after half of the requests, or a Failure. `creating(job)` may return a Failure, which comes after the job exists."""

    def __init__(self, reply, ending=lambda job: "completed", creating=lambda job: None):
        super().__init__(reply)
        self.ending, self.creating = ending, creating
        self.jobs, self._files = [], {}

    def routes(self):
        return [
            *super().routes(),
            web.post("/v1/files", self._upload),
            web.get("/v1/files/{id}/content", self._download),
            web.post("/v1/batches", self._create_openai),
            web.post("/v1beta/models/{model}:batchGenerateContent", self._create_gemini),
            web.get("/{version}/batches", self._list),
            web.get("/{version}/batches/{id}", self._poll),
        ]

    async def _upload(self, request):
        name = f"file-{len(self._files)}"
        self._files[name] = []
        self._files[name] += map(json.loads, (await request.post())["file"].file)
        return web.json_response({"id": name, "object": "file"})

    async def _download(self, request):
        return web.Response(text="".join(json.dumps(line) + "\n" for line in self._files[request.match_info["id"]]))

    async def _create_openai(self, request):
        body = await request.json()
        lines = self._files[body["input_file_id"]]
        assert all(line["url"] == body["endpoint"] for line in lines)
        wire = "responses" if body["endpoint"] == "/v1/responses" else "chat"
        return self._create(body["metadata"]["hourglass"], wire, {line["custom_id"]: line["body"] for line in lines})

    async def _create_gemini(self, request):
        batch = (await request.json())["batch"]
        items = batch["inputConfig"]["requests"]["requests"]
        return self._create(batch["displayName"], "gemini", {i["metadata"]["key"]: i["request"] for i in items})

    def _create(self, label, wire, bodies):
        self.jobs.append(job := Job(f"job{len(self.jobs)}", label, wire, bodies))
        if failure := self.creating(job):
            return self._fail(job, failure)
        return web.json_response(self._show(job))

    def _fail(self, job, failure):
        status, headers, payload = render(job.wire, failure, {})
        return web.json_response(payload, status=status, headers=headers)

    async def _list(self, request):
        shown = [self._show(job) for job in reversed(self.jobs)]
        return web.json_response({"operations": shown, "data": shown, "has_more": False})

    async def _poll(self, request):
        job = next(job for job in self.jobs if job.id == request.match_info["id"])
        if job.state == "running" and (state := self.ending(job)) != "running":
            if isinstance(state, Failure):
                return self._fail(job, state)
            reached = {"completed": len(job.bodies), "full": 0}.get(state, len(job.bodies) // 2)
            job.replies = {name: await self.script(body) for name, body in list(job.bodies.items())[:reached]}
            job.state = state
        return web.json_response(self._show(job))

    def _show(self, job):
        return self._show_gemini(job) if job.wire == "gemini" else self._show_openai(job)

    def _show_openai(self, job):
        status = {"running": "in_progress", "full": "failed"}.get(job.state, job.state)
        shown = {"id": job.id, "status": status, "created_at": job.created, "metadata": {"hourglass": job.label}}
        if job.state == "full":
            shown["errors"] = {"data": [{"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}]}
        elif job.state != "running":
            lines = [reply_line(name, job.wire, reply, job.bodies[name]) for name, reply in job.replies.items()]
            good = [line for line in reversed(lines) if line["response"]["status_code"] == 200]
            bad = [line for line in lines if line["response"]["status_code"] != 200]
            error = {"code": f"batch_{job.state}", "message": "This request could not be executed."}
            bad += [{"custom_id": name, "response": None, "error": error} for name in job.bodies - job.replies.keys()]
            for kind, content in (("output_file_id", good), ("error_file_id", bad)):
                self._files[kind + job.id] = content
                shown[kind] = kind + job.id if content else None
        return shown

    def _show_gemini(self, job):
        items = []
        for name, reply in job.replies.items():
            status, _, payload = render("gemini", reply, job.bodies[name])
            if isinstance(reply, Failure):
                item = {"error": {"code": {400: 3, 429: 8}.get(status, 13), "message": payload["error"]["message"]}}
            else:
                item = {"response": payload}
            items.append(item | {"metadata": {"key": name}})
        state = {"completed": "succeeded", "full": "failed"}.get(job.state, job.state)
        output = {"inlinedResponses": {"inlinedResponses": items}}
        metadata = {"displayName": job.label, "state": f"BATCH_STATE_{state.upper()}", "output": output}
        return {"name": f"batches/{job.id}", "metadata": metadata}
