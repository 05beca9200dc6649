"""Drives one agent with the official MCP SDK, and prints what it saw as JSON. It runs in the SDK's own environment.

Usage: mcp_sdk_client.py PROGRAM MODE CALLS, where CALLS is a JSON list of [tool, arguments].
A call on the dataset `endless` is cancelled at its first progress.
"""

import json
import os
import sys

import anyio
from mcp import Client, MCPError, StdioServerParameters


async def call(client, tool, arguments):
    seen = {"progress": []}
    with anyio.CancelScope() as scope:

        async def on_progress(progress, total, message):
            seen["progress"].append(message)
            if arguments.get("datasetId") == "endless":
                scope.cancel()

        try:
            result = await client.call_tool(tool, arguments, progress_callback=on_progress)
            seen |= {"isError": result.is_error, "text": result.content[0].text, "result": result.structured_content}
        except MCPError as error:
            seen["code"] = error.code
    return seen | {"cancelled": scope.cancelled_caught}


async def main(program, mode, calls):
    async with Client(StdioServerParameters(command=program, env=dict(os.environ)), mode=mode) as client:
        if mode == "legacy":
            await client.session.send_ping()
        tools = (await client.list_tools()).tools
        seen = {
            "revision": client.protocol_version,
            "server": client.server_info.name,
            "readOnly": {tool.name: tool.annotations.read_only_hint for tool in tools},
            "calls": [await call(client, *each) for each in json.loads(calls)],
        }
    print(json.dumps(seen))


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
