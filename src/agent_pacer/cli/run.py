import sys
from pathlib import Path

import click

from agent_pacer import wording
from agent_pacer.errors import STOPPED_STATUS
from agent_pacer.runner import command
from agent_pacer.runner.job import NO_CLIENT, Job
lazy from agent_pacer.report import markdown


class _Run(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click would drop the `--` that parts the amounts from the command."""
        parting = args.index("--") if "--" in args else len(args)
        ctx.params["words"] = args[parting + 1 :]
        return super().parse_args(ctx, args[:parting])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- COMMAND..."]


@click.command(cls=_Run)
@click.argument("amounts", nargs=-1)
@click.option("--summary", type=click.Path(dir_okay=False, path_type=Path), help="Append a report, in Markdown.")
def run(amounts: tuple[str, ...], summary: Path | None, words: list[str]) -> None:
    """Put one budget over every client that COMMAND starts.

    AMOUNTS are directives, such as '+$5' +20min. It exits with 3 if a limit stopped work or was passed, and
    otherwise with the command's status.
    """
    if not words:
        raise click.UsageError("Give the command after --, as in: pacer run '+$5' -- claude -p 'fix the build'")
    if summary == Path():  # as an unset variable gives
        raise click.BadParameter("it is empty; give a file", param_hint="--summary")
    job = Job(" ".join(amounts), "pacer run")
    if summary:
        summary.open("a").close()  # so that a wrong path is found before the money is spent
    status = command.run(job, words)
    job.settle()
    standing = job.standing()
    if not standing.sessions:
        click.echo(f"pacer: {NO_CLIENT}", err=True)
        sys.exit(status or 1)
    if summary:
        with summary.open("a", encoding="utf-8", errors="replace") as file:
            file.write("\n" + markdown.render(job.described()))
    spent = f"{wording.dollars(standing.usd)} and {standing.output_tokens:,} output tokens"
    click.echo(f"pacer: The job used {spent}, in {wording.counted(len(standing.sessions), 'session')}.", err=True)
    for verdict in standing.verdicts or ["No limit was reached."]:
        click.echo(f"pacer: {wording.plain(verdict, 900)}", err=True)
    sys.exit(STOPPED_STATUS if standing.stopped_by else status)
