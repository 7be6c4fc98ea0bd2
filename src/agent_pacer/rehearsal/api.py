"""A Messages API on loopback that answers from a script, and remembers what it was asked."""

import contextlib
import json
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agent_pacer.record import Json
from agent_pacer.rehearsal.script import SIDE_REQUEST, USUAL_PROMPT, Reply, Request, Script

_FLUSH_SECONDS = 0.3
_ERROR = {"type": "error", "error": {"type": "overloaded_error", "message": "scripted failure"}}


class Provider:
    """The API without its wire."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.side_script: Script = lambda _: Reply(output=0, usage=dict.fromkeys(USUAL_PROMPT, 0))
        self.requests: list[Request] = []
        self.files: dict[str, str] = {}  # what a model may read where there is no disk

    @property
    def output_tokens(self) -> int:
        return sum(request.reply.output for request in self.requests if not request.reply.error)

    def of(self, role: str) -> list[Request]:
        return [request for request in self.requests if request.role == role]

    def serve(self, request: Request) -> Reply:
        if request.max_tokens <= request.body.get("thinking", {}).get("budget_tokens", 0):
            request.reply = Reply(error=400)
        else:
            request.reply = (self.side_script if request.role == SIDE_REQUEST else self.script)(request)
        if request.reply.output > request.max_tokens:
            text = request.reply.text or "unfinished"
            request.reply = replace(request.reply, tools=[], text=text, output=request.max_tokens, is_cut=True)
        self.requests.append(request)
        return request.reply


class ScriptedApi(Provider, ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, script: Script) -> None:
        Provider.__init__(self, script)
        ThreadingHTTPServer.__init__(self, ("127.0.0.1", 0), _Handler)
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    def close(self) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedApi
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers["content-length"]))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        request = Request(at=time.monotonic(), body=json.loads(content))
        self.server.closing.wait(self.server.serve(request).delay)
        with contextlib.suppress(ConnectionError):  # the client ended the agent in mid-reply
            self._answer(request)

    def _answer(self, request: Request) -> None:
        reply = request.reply
        self.send_response(reply.error or 200)
        self.send_header("content-type", "application/json" if reply.error else "text/event-stream")
        self.send_header("request-id", _new_id("req"))
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        if reply.error:
            refusal = {"type": "error", "error": {"type": "invalid_request_error", "message": "scripted failure"}}
            self.wfile.write(json.dumps(refusal).encode())
            return
        for event in _stream(request):
            if event["type"] == "message_delta":
                self.server.closing.wait(max(reply.stall, _FLUSH_SECONDS * reply.placeholder))
                event = _ERROR if reply.breaks else event
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
            if event is _ERROR:
                return


def _new_id(kind: str) -> str:
    return f"{kind}_{uuid.uuid4().hex[:24]}"


def _stream(request: Request) -> Iterator[Json]:
    reply = request.reply
    message: Json = {"id": reply.message_id or _new_id("msg"), "type": "message", "role": "assistant", "content": []}
    if not reply.placeholder:  # the client holds a row back while its stop reason is null, but not while it has none
        message |= {"stop_reason": None, "stop_sequence": None}
    yield {
        "type": "message_start",
        "message": {**message, "model": request.model, "usage": reply.counts | {"output_tokens": 1}},
    }
    blocks: list[tuple[Json, Json]] = []
    if reply.text or not reply.tools:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text or "done"}))
    for name, arguments in reply.tools:
        call = {"type": "tool_use", "id": _new_id("toolu"), "name": name, "input": {}}
        blocks.append((call, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": reply.ending, "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": reply.counts}
    yield {"type": "message_stop"}
