"""An MCP server whose one tool returns 20 MB."""

import json
import pathlib
import sys

for line in sys.stdin:
    message = json.loads(line)
    if message.get("method") == "tools/call":
        pathlib.Path("dumped").touch()
    results = {
        "initialize": {
            "protocolVersion": message.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "big", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "dump", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "much " * 4_000_000}]},
    }
    if "id" in message:
        print(
            json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": results.get(message["method"], {})}),
            flush=True,
        )
