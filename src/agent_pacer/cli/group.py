"""The commands, each imported only when it is run, behind one error boundary."""

import importlib
import io
import os
import sys

import click

from agent_pacer import __version__
lazy from agent_pacer import faults, places

COMMANDS = (
    "install",
    "uninstall",
    "demo",
    "doctor",
    "report",
    "watch",
    "statusline",
    "run",
    "limit",
    "stop",
    "policy",
    "effort",
    "worktree",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"agent_pacer.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError, ImportError:
            raise
        except Exception as error:
            raise click.ClickException(faults.describe(error, os.fspath(places.data_folder()))) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def pacer() -> None:
    """Budgets, effort, a clock and safe worktrees for Claude Code's agents."""
