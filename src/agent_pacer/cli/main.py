"""The `pacer` command."""

import sys


def main() -> None:
    if sys.argv[1:] == ["statusline"]:  # it runs on every redraw, so it does not wait for click
        from agent_pacer.report import statusline

        statusline.print_line()
    else:
        from agent_pacer.cli.group import pacer

        pacer(prog_name="pacer")
