"""A server that says exactly what a test tells it to, and assumes nothing of any API."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Raw(NamedTuple):
    body: object  # text, or an iterable of pieces
    status: int = 200
    content_type: str = "text/event-stream"


def error(status, message, **fields):
    return Raw(json.dumps({"error": {"message": message} | fields}), status, "application/json")


def sse(events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def chunk(finish=None, **delta):
    return {"model": "my-model", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def counted(request, output=10, **more):
    """The last chunk of a completion, with a token for every two characters of the request."""
    prompt = len(json.dumps(request)) // 2
    return {"choices": [], "usage": {"prompt_tokens": prompt, "completion_tokens": output} | more}


def says(text="ACTION4", finish="stop", **usage):
    return lambda request: [chunk(content=text), chunk(finish), counted(request, **usage)]


def calls(*pieces, finish="tool_calls"):
    return lambda request: [*(chunk(tool_calls=[piece]) for piece in pieces), chunk(finish), counted(request)]


def piece(name=None, arguments="", **more):
    return {"function": {"name": name, "arguments": arguments}} | more


class Wire(ThreadingHTTPServer):
    """Answer k is for request k, and the last one repeats. Each is events, a `Raw`, or a function of the request."""

    daemon_threads, block_on_close = True, False

    def __init__(self, *answers):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers, self.requests = list(answers), []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        self.requests.append(request)
        answer = self.answers[min(len(self.requests), len(self.answers)) - 1]
        answer = answer(request) if callable(answer) else answer
        return answer if isinstance(answer, Raw) else Raw(sse(answer))


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        body, status, content_type = self.server.answer(
            json.loads(self.rfile.read(int(self.headers["content-length"])))
        )
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()
        with suppress(ConnectionError):
            for text in [body] if isinstance(body, str) else body:
                self.wfile.write(text.encode())
