"""The `pacer` command."""

import gc
import os
import sys


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # which the client's paths are, whatever the locale
        terminal = {"PYTHONIOENCODING": f"{sys.stdout.encoding}:replace"}
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], os.environ | terminal)
    try:
        _run()
    except ImportError as error:
        from agent_pacer import installer

        sys.exit(f"pacer cannot load {error.name}. Run: {installer.command()}")


def _run() -> None:
    if sys.argv[1:] == ["statusline"]:  # it runs on every redraw, so it waits for neither click nor a tidy exit
        gc.disable()
        from agent_pacer.report import statusline

        statusline.print_line()
        os._exit(0)
    else:
        from agent_pacer.cli.group import pacer

        pacer(prog_name="pacer")
