"""The MCP side: a host's tools on standard input and output."""

import asyncio
import json
import logging
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from arcbench.agents.mcp.hosting import Host
from arcbench.core.conversation import Input, Part
from arcbench.core.errors import ArcbenchError

log = logging.getLogger(__name__)

BROKEN = "The game server failed and must be restarted. Nothing is lost."


def serve(host: Host) -> None:
    failures: list[Exception] = []
    server = server_for(host, failures.append)

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(run())
    if failures:
        raise ArcbenchError(f"{host.episode.name}: {failures[0]}")


def server_for(host: Host, on_failure: Callable[[Exception], None] = lambda error: None) -> Server[Any]:
    harness, broken = host.episode.spec.harness, False
    tools = [types.Tool(name=t.name, description=t.description, input_schema=t.parameters) for t in harness.tools]

    async def list_tools(context: Any, request: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        # Nothing here awaits, so calls run one at a time and none is cancelled halfway.
        nonlocal broken
        result = Input([BROKEN], is_error=True)
        try:
            if not broken:
                result = host.call(request.name, json.dumps(request.arguments or {}))
        except Exception as error:
            broken = True  # the game may be ahead of its journal; and the cause may name the game, so it is not sent
            log.exception(BROKEN)
            on_failure(error)
        return types.CallToolResult(content=[content(part) for part in result.parts], is_error=result.is_error)

    return Server(
        "arcbench",
        version=version("arcbench"),
        instructions=harness.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def content(part: Part) -> types.TextContent | types.ImageContent:
    if isinstance(part, str):
        return types.TextContent(type="text", text=part)
    return types.ImageContent(type="image", data=part.base64, mime_type="image/png")
