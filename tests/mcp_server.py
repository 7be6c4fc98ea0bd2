"""An MCP server whose one tool returns as many words as its command line says, and notes each call."""

import json
import sys

for line in sys.stdin:
    message = json.loads(line)
    if message.get("method") == "tools/call":
        with open("dumped", "a") as calls:
            calls.write("\n")
    results = {
        "initialize": {
            "protocolVersion": message.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "big", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "dump", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "much " * int(sys.argv[1])}]},
    }
    if "id" in message:
        print(
            json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": results.get(message["method"], {})}),
            flush=True,
        )
