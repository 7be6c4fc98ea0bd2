"""The `pacer` command."""

import gc
import os
import sys

lazy from agent_pacer import installer
lazy from agent_pacer.cli.group import pacer
lazy from agent_pacer.report import statusline


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # which the client's paths are, whatever the locale
        terminal = {"PYTHONIOENCODING": f"{sys.stdout.encoding}:replace"}
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], os.environ | terminal)
    try:
        _run()
    except ImportError as error:
        sys.exit(f"pacer cannot load {error.name}. Run: {installer.command()}")


def _run() -> None:
    if sys.argv[1:] == ["statusline"]:  # it runs on every redraw, so it waits for neither click nor a tidy exit
        gc.disable()
        statusline.print_line()
        os._exit(0)
    else:
        pacer(prog_name="pacer")
