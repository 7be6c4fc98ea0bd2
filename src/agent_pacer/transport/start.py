"""Where `hooks/run` enters Python: `pacer-hook PROTOCOL REGISTRATION EVENT`, with `serve` for the bridge."""

import gc
import sys

PROTOCOL = "1"  # between this package and the installed copy of `hooks/`


def main() -> None:
    protocol, registration, name = [*sys.argv[1:], "", "", ""][:3]
    if protocol != PROTOCOL:
        _give_up(name, "its hooks are from another release", "Run `pacer install` again.")
    try:
        _start(name, registration)
    except ModuleNotFoundError as error:
        _give_up(name, f"{error.name} is not installed", "In a clone of pacer, run: pip install .")


def _start(name: str, registration: str) -> None:
    if name == "serve":
        from agent_pacer.transport import server

        server.serve()
    else:
        gc.disable()  # this process ends before there is anything to collect
        from agent_pacer.transport import script

        script.run(name, registration)


def _give_up(name: str, fault: str, cure: str) -> None:
    """Never with status 2, which would block a tool. A headless run shows a message, and no failed hook's words."""
    import json

    message = f"pacer: {fault}, so no limit is in force. {cure}"
    if name == "UserPromptSubmit":
        print(json.dumps({"systemMessage": message}))
    sys.exit(None if name == "UserPromptSubmit" else message)
