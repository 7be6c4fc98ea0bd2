import gc
import json
import sqlite3
import sys
from pathlib import Path

import click

from agent_pacer import places, wording
from agent_pacer.cli.options import since_option
from agent_pacer.errors import STOPPED_STATUS, PacerError
from agent_pacer.ledger import database
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.queries import GROUPINGS
from agent_pacer.report.sources import FromLedger, Source
lazy from agent_pacer.engine.core import Engine
lazy from agent_pacer.report import archive, cells, history, page, spreadsheet, terminal
lazy from agent_pacer.report.history import History
lazy from agent_pacer.report.markdown import render

_LISTED_SESSIONS = 20


@click.command()
@click.option("--session", metavar="ID", help="One session, by its id or the start of it.")
@click.option("--since", metavar="7d", callback=since_option, help="Only this far back.")
@click.option("--by", type=click.Choice(GROUPINGS), help="Totals for each of these.")
@click.option("--json", "as_json", is_flag=True, help="For programs.")
@click.option("--csv", "as_csv", is_flag=True, help="For spreadsheets.")
@click.option("--markdown", is_flag=True, help="For a pull request or a CI summary.")
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Write a page with a timeline.")
@click.option("--transcripts", type=click.Path(path_type=Path), help="Read these in place of the ledger.")
@click.option(
    "--fail-if-stopped", is_flag=True, help=f"Exit with {STOPPED_STATUS} if a limit cut work short or was passed."
)
def report(
    session: str | None,
    since: float,
    by: str | None,
    as_json: bool,
    as_csv: bool,
    markdown: bool,
    html: Path | None,
    transcripts: Path | None,
    fail_if_stopped: bool,
) -> None:
    """Show what ran, what it cost and what was stopped."""
    if as_json + as_csv + markdown + bool(html) > 1 or ((html or markdown) and by):
        raise click.UsageError("Choose one of --json, --csv, --markdown and --html. The last two take no --by.")
    if transcripts and fail_if_stopped:
        raise click.UsageError("Transcripts do not say what was stopped, so --fail-if-stopped needs the ledger.")
    source: Source = (
        from_transcripts(transcripts, session, since, keeps_requests=bool(html))
        if transcripts
        else from_ledger(session, since)
    )
    many = not session and bool(since or (transcripts and len(source.sessions(2)) > 1))
    if as_json:
        found = {"by": by, "groups": source.summary(by)} if by else {"sessions": source.sessions()}
        totals = {"findings": source.findings(everywhere=by == "project")} if many else {}
        click.echo(json.dumps(found | totals, indent=2))
    elif as_csv:
        _write_csv(source, by)
    elif markdown:
        click.echo(render(source.sessions(), source.findings()) if many else render(source.latest()), nl=False)
    elif html:
        _write_page(source, html, many)
    else:
        _show(source, by, many, since)
    if fail_if_stopped and source.cut_short():
        sys.exit(STOPPED_STATUS)
    if fail_if_stopped and isinstance(source, FromLedger) and (gap := source.gap()):
        raise PacerError(f"{gap}, so no limit is known to have held. `pacer run` limits a command from any folder.")


def from_ledger(session: str | None, since: float) -> FromLedger:
    ledger = Ledger(str(places.data_folder()))
    if ledger.unsettled_sessions(0):
        try:
            Engine().settle_all(ledger)
        except sqlite3.OperationalError as error:  # what is there can still be shown
            click.echo(f"The latest counts may be missing. {database.explain(error, ledger.path)}", err=True)
    return FromLedger(ledger, str(places.project_root(".")), session, since)


def from_transcripts(path: Path, session: str | None, since: float, *, keeps_requests: bool) -> History:
    gc.disable()  # reading makes many objects and no cycles, and collecting would take a fifth of the time
    files = archive.find(path)
    size = sum(file.size for file in files)
    with click.progressbar(length=size, label="Reading", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        found = history.History(files, session=session, since=since, progress=bar.update, keeps_requests=keeps_requests)
    gc.freeze()  # or they are all looked over once more, at exit
    if found.skipped:
        click.echo(f"Skipped all or part of {wording.counted(len(found.skipped), 'file')}:", err=True)
        click.echo("\n".join(f"  {wording.plain(line, 500)}" for line in found.skipped), err=True)
    return found


def _write_csv(source: Source, by: str | None) -> None:
    if by:
        spreadsheet.groups(source.summary(by), by, sys.stdout)
    else:
        spreadsheet.agents(source.sessions(), sys.stdout)


def _write_page(source: Source, path: Path, many: bool) -> None:
    sessions = [one for one in (source.sessions() if many else source.latest()) if one["agents"]]
    text = page.render(
        sessions, {one["id"]: source.spending(one["id"]) for one in sessions}, source.findings() if many else []
    )
    path.write_text(text, encoding="utf-8", errors="replace")
    click.echo(f"Wrote {path}.")


def _show(source: Source, by: str | None, many: bool, since: float) -> None:
    if (by or many) and (groups := source.summary(by or "day")):
        if not by:
            terminal.show(terminal.index(source.sessions(_LISTED_SESSIONS, with_findings=False)))
        terminal.show(terminal.summary(groups, by or "day"))
        terminal.show(terminal.findings(cells.worth_showing(source.findings(everywhere=by == "project"))))
    elif not (by or many) and (sessions := source.latest()):
        for index, one in enumerate(sessions):
            click.echo("\n" * bool(index), nl=False)
            terminal.show(terminal.tree(one))
    elif isinstance(source, FromLedger):
        click.echo(f"Nothing is recorded for {source.project}{' in that time' if since else ' yet'}.")
    else:
        click.echo(f"Those transcripts hold no model response{' in that time' if since else ''}.")
