"""The `pacer` command."""

import gc
import os
import sys


def main() -> None:
    if sys.argv[1:] == ["statusline"]:  # it runs on every redraw, so it waits for neither click nor a tidy exit
        gc.disable()
        from agent_pacer.report import statusline

        statusline.print_line()
        os._exit(0)
    else:
        from agent_pacer.cli.group import pacer

        pacer(prog_name="pacer")
