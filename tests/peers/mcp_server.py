"""A server on MCP's own SDK that speaks the protocol's second generation, over stdio or on the port that it is given."""

import os
import sys
import time

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("peer")


@server.tool()
def generation(context: Context) -> str:
    """Tell the protocol's version."""
    return f"version {context.request_context.protocol_version}"


@server.tool()
def variable(name: str) -> str:
    """Read the environment."""
    return f"{name} is {os.environ.get(name, 'unset')}"


@server.tool()
def hang() -> str:
    """Never answer."""
    time.sleep(600)
    return ""


@server.tool()
def die() -> str:
    """End the server."""
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(1)


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
