"""Where `hooks/run` enters Python: `pacer-hook PROTOCOL REGISTRATION EVENT`, with `serve` for the bridge."""

import gc
import sys
lazy import subprocess
lazy from importlib.machinery import PathFinder

lazy from agent_pacer import bundle, installer, shell
lazy from agent_pacer.transport import script, server

PROTOCOL = "1"  # between this package and the installed copy of `hooks/`
_LIBRARIES = ("filelock", "genai_prices", "jiter", "platformdirs", "psutil", "pydantic", "yaml")


def main() -> None:
    protocol, registration, name = [*sys.argv[1:], "", "", ""][:3]
    if protocol != PROTOCOL:
        _give_up(name, registration, "its hooks are from another release", "Run `pacer install` again.")
    try:
        if name in ("serve", "UserPromptSubmit"):
            _look_for_libraries()
        _start(name, registration)
    except ImportError as error:
        _give_up(name, registration, f"{error.name} is not installed", f"Run: {installer.command()}")


def _look_for_libraries() -> None:
    """Without importing them. It is better to know before a turn than in the middle of one."""
    if missing := next((name for name in _LIBRARIES if not PathFinder.find_spec(name)), None):
        raise ImportError(name=missing)


def _start(name: str, registration: str) -> None:
    gc.disable()  # importing makes no garbage, and a script ends before there is any
    if name == "serve":
        server.serve()
    else:
        script.run(name, registration)


def _give_up(name: str, registration: str, fault: str, cure: str) -> None:
    fallback = bundle.source() / "hooks" / "unavailable"
    sys.exit(subprocess.run([shell.find(), fallback, name, registration, fault, cure]).returncode)
