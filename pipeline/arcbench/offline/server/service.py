"""The HTTP side: routes, keys, injected faults and the wire."""

import socket
import socketserver
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any, Literal, Self

import msgspec

from arcbench.offline.responder import Responder
from arcbench.offline.server import chat, messages, openai_common, responses
from arcbench.offline.server.exchange import Backend, Bill, Exchange, Json, Rejected, Reply, invalid
from arcbench.offline.server.faults import FAULTS, Fault, Schedule

_ROUTES = {"/v1/responses": responses.respond, "/v1/messages": messages.respond, "/v1/chat/completions": chat.respond}


class StandIn:
    """Serves `responder` on loopback inside a `with` block. docs/stand-in.md describes the options."""

    def __init__(
        self,
        responder: Responder,
        *,
        faults: Mapping[int, Fault] | Schedule | None = None,
        record: bool = False,
        api_key: str | None = None,
        latency: float = 0,
        retry_after: float = 0.01,
        stall: float = 0.05,
        context_window: int | None = None,
        served_model: str | None = None,
        chat_field: Literal["reasoning_content", "reasoning", "reasoning_details"] = "reasoning_content",
        chat_replay: Literal["render", "ignore", "reject"] = "render",
        port: int = 0,
    ) -> None:
        self.faults, self.api_key = faults, api_key
        self.latency, self.retry_after, self.stall = latency, retry_after, stall
        self.calls = 0
        self.requests: list[Exchange] = []
        self.stopped = threading.Event()
        self._record, self._port = record, port
        self._backend = Backend(responder, context_window, served_model, chat_field, chat_replay)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", self._port), _Handler)
        self._server.stand_in = self
        self.port = self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        # One last connection wakes the loop at once, where `serve_forever` would poll.
        self.stopped.set()
        socket.create_connection(("127.0.0.1", self.port)).close()
        self._thread.join()
        self._server.server_close()

    def _serve(self) -> None:
        while not self.stopped.is_set():
            self._server.handle_request()

    @property
    def billed(self) -> list[Bill]:
        return [bill for exchange in self.requests for bill in exchange.bills]

    def forget(self) -> None:
        """Lose every chain and cache entry, as a new instance would have."""
        with self._lock:
            self._backend.chains.clear()
            self._backend.cache.clear()

    def exchange(self, path: str, headers: Mapping[str, str], raw: bytes) -> tuple[Exchange, Reply]:
        """Answer one request. Requests take turns, so a responder need not be thread-safe."""
        with self._lock:
            self.calls += 1
            schedule = self.faults if callable(self.faults) else (self.faults or {}).get
            exchange = Exchange(self.calls, path, headers, raw, schedule(self.calls))
            try:
                reply = self._reply(exchange)
            except Rejected as error:
                exchange.status, exchange.error = error.status, error.message
                body = messages.error_body if path == "/v1/messages" else openai_common.error_body
                reply = Reply(body(error), None, [])
            if self._record:
                self.requests.append(exchange)
            return exchange, reply

    def _reply(self, exchange: Exchange) -> Reply:
        if exchange.path not in _ROUTES:
            raise Rejected(f"Invalid URL (POST {exchange.path})", status=404)
        if exchange.fault is not None and exchange.fault not in FAULTS:
            raise Rejected(f"The stand-in has no fault named {exchange.fault!r}.", "stand_in_error")
        is_anthropic = exchange.path == "/v1/messages"
        key = exchange.headers.get("authorization", "").removeprefix("Bearer ")
        key = exchange.headers.get("x-api-key", key) if is_anthropic else key
        refusals = messages.REFUSALS if is_anthropic else openai_common.REFUSALS
        fault = "bad_key" if self.api_key not in (None, key) else exchange.fault
        if fault is not None and fault in refusals:
            message, code, status = refusals[fault]
            raise Rejected(message.format(key=key), code, status)  # some gateways do echo the whole key
        if fault == "disconnect":
            return Reply({}, None, [])
        try:
            return _ROUTES[exchange.path](self._backend, exchange)
        except msgspec.DecodeError as error:
            raise invalid(error) from None
        except Rejected:
            raise
        except Exception as error:  # a 400, because trying a broken responder again cannot help
            traceback.print_exc()
            raise Rejected(f"The stand-in failed: {error!r}", "stand_in_error") from error


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    block_on_close = False
    request_queue_size = 128
    stand_in: StandIn


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # the client went away
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        stand_in = self.server.stand_in
        length = int(self.headers.get("content-length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length or stand_in.stopped.is_set():
            self.close_connection = True
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        exchange, reply = stand_in.exchange(self.path.partition("?")[0], headers, raw)
        if stand_in.latency:
            stand_in.stopped.wait(stand_in.latency)
        if exchange.fault == "disconnect":
            self.close_connection = True
            return
        broken = exchange.status == 200 and exchange.fault in ("cut", "closed", "stall")
        if reply.events is None:
            kind, body = "application/json", msgspec.json.encode(reply.whole)
        else:
            kind, body = "text/event-stream", b"".join(map(_event, reply.events + ([] if broken else reply.ending)))
        unfinished = exchange.status == 200 and exchange.fault in ("cut", "stall", "cut_after_end")
        head = f"HTTP/1.1 {exchange.status} \r\ncontent-type: {kind}\r\ncontent-length: {len(body) + unfinished}\r\n"
        if exchange.fault == "rate_limit":
            head += f"retry-after: {stand_in.retry_after:g}\r\n"
        self.wfile.write(f"{head}\r\n".encode() + body)
        if unfinished:
            self.close_connection = True
            stand_in.stopped.wait(stand_in.stall if exchange.fault == "stall" else 0)


def _event(event: Json) -> bytes:
    name = f"event: {event['type']}\n".encode() if "type" in event else b""
    return name + b"data: " + (msgspec.json.encode(event) if event else b"[DONE]") + b"\n\n"
