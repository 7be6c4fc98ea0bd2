"""Where `hooks/run` enters Python: `pacer-hook PROTOCOL REGISTRATION EVENT`, with `serve` for the bridge."""

import gc
import sys

PROTOCOL = "1"  # between this package and the installed copy of `hooks/`


def main() -> None:
    protocol, registration, name = [*sys.argv[1:], "", "", ""][:3]
    if protocol != PROTOCOL:
        # Not status 2, which would block a tool. The client shows this to the person, and goes on.
        sys.exit("pacer: its hooks are from another release, so no limit is in force. Run `pacer install` again.")
    if name == "serve":
        from agent_pacer.transport import server

        server.serve()
    else:
        gc.disable()  # this process ends before there is anything to collect
        from agent_pacer.transport import script

        script.run(name, registration)
