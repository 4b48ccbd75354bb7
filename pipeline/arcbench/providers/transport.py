"""Send one request through a vendor's SDK, and take down all that comes back before any of it is interpreted."""

import ssl
from collections.abc import Iterator, Mapping
from typing import Any

import httpx2
import msgspec

from arcbench.core.clock import awake_seconds
from arcbench.core.conversation import Json
from arcbench.providers.capabilities import is_local
from arcbench.providers.connection import Connection
from arcbench.providers.failures import api_error, failed
from arcbench.providers.stream import Stream


class Patience(httpx2.SyncByteStream):
    """Gives up on a response that only keeps its connection alive, which the socket's own timeout never does."""

    def __init__(self, chunks: Any, seconds: float) -> None:
        self.chunks, self.seconds = chunks, seconds
        self.renew()

    def renew(self) -> None:
        self.deadline = awake_seconds() + self.seconds

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self.chunks:
            yield chunk
            if awake_seconds() > self.deadline:
                raise httpx2.ReadTimeout(f"nothing but keep-alives for {self.seconds:g} s")

    def close(self) -> None:
        self.chunks.close()


class Transport:
    """`sdk` is the openai or the anthropic module, which share this interface."""

    def __init__(self, sdk: Any, connection: Connection) -> None:
        self.sdk, self.connection = sdk, connection
        # A proxy cannot reach this machine's loopback, and plain HTTP needs no certificates loaded.
        local = is_local(connection.base_url) and connection.base_url.startswith("http:")
        self.client = sdk.Client(
            base_url=connection.base_url,
            api_key=connection.api_key or "none",  # left empty, the SDK would send a key from the environment
            timeout=httpx2.Timeout(connection.timeout, connect=15),  # also lifts Anthropic's 300 s on idle streams
            http_client=httpx2.Client(trust_env=False, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
            if local
            else None,
            max_retries=0,  # a retry inside the SDK would be a call that no journal saw
        )

    def send(self, path: str, body: Json, headers: Mapping[str, str]) -> Stream:
        stream = Stream()
        try:
            # The typed methods walk and copy the whole history on every call, and their objects add null fields.
            with self.client.post(
                path,
                content=msgspec.json.encode(body | {"stream": True}),
                options={"headers": {"Content-Type": "application/json", **headers}},
                cast_to=object,
                stream=True,
                stream_cls=self.sdk.Stream[object],
            ) as opened:
                self._receive(opened.response, stream)
        except self.sdk.APIStatusError as error:
            stream.broken = api_error(error.status_code, error.body, error.response.headers)
        except (self.sdk.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ or error
            never_sent = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            stream.broken = failed("transient", f"{type(cause).__name__}: {cause}", () if never_sent else None)
        if record := self.connection.record:
            record(
                {"path": path, "request": body, "events": stream.lines, "error": stream.broken and str(stream.broken)}
            )
        return stream

    def _receive(self, response: httpx2.Response, stream: Stream) -> None:
        """Not through the SDK's own reader, which hides an error's usage, and cannot tell a ping from progress."""
        kind = response.headers.get("content-type", "").partition(";")[0]
        response.stream = patience = Patience(response.stream, self.connection.timeout)
        if kind == "application/json":  # an error or, from a server that cannot stream, a paid reply
            stream.add(response.read().decode(errors="replace"))
        else:
            response.headers["content-type"] = "text/event-stream"  # some servers give theirs another name
            for event in httpx2.EventSource(response, max_event_size=None):
                if event.data.strip() not in ("", "[DONE]") and stream.error is None and stream.add(event.data):
                    patience.renew()
        if kind == "application/json" or (kind not in ("text/event-stream", "") and not stream.lines):
            problem = f"the server answered with {kind}, not a stream of events: check base_url"
            stream.broken = failed("rejected" if stream.lines else "invalid", problem, stream="\n".join(stream.lines))
