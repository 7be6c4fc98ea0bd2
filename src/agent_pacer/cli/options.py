"""Options that several commands have."""

import time

import click

from agent_pacer.policy import amounts


def since_option(ctx: click.Context, param: click.Parameter, value: str | None) -> float:
    seconds = amounts.seconds(value) if value else None
    if value and not seconds:
        raise click.BadParameter("write it like 7d, 12h or 30min")
    return max(1.0, time.time() - seconds) if seconds else 0
