"""Talk to `serve` through the official MCP client."""

import json
import os
import sys

import anyio
import mcp


def talk(project, conversation, *flags, prefix=(), **options):
    server = mcp.StdioServerParameters(
        command=sys.executable,
        args=[*prefix, "-m", "kenning", "serve", *flags],
        cwd=project.root,
        env=dict(os.environ),
    )

    async def run():
        async with mcp.Client(server, **options) as client:
            await conversation(client)

    anyio.run(run)


async def call(client, name, /, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content or result.content[0].text


async def failure(client, name, /, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error
    return json.loads(result.content[0].text)["error"]
