"""What `pacer watch` draws."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from agent_pacer import wording
from agent_pacer.budget.clock import Clock
from agent_pacer.budget.decide import nearly_spent
from agent_pacer.client import environment, lookups
from agent_pacer.ledger import queries
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.report import cells, status, terminal

_BAR = 30
_MOST_SESSIONS = 20


def frame(ledger: Ledger, project: str, height: int) -> RenderableType:
    """The project's open sessions; or else those of any project; or else its latest."""
    ledger.refresh()
    running = [one for one in queries.open_sessions(ledger)[:_MOST_SESSIONS] if environment.OWN.start_of(one.client)]
    latest = queries.latest(ledger, project)
    shown = [one for one in running if one.project == project] or running or ([latest] if latest else [])
    parts: list[RenderableType] = []
    for session in shown:
        if standing := status.read(ledger, session, Clock()):
            state = "ended" if session.ended else f"{wording.counted(len(standing.running), 'subagent')} running"
            name = cells.title({"id": session.id, "title": wording.plain(lookups.title(session.transcript))})
            where = wording.plain(session.project) if session.project != project else ""
            parts += [Text(f"{name}  {state}  {where}".rstrip(), style="bold"), _bars(standing)]
            parts += [*map(Text, status.windows(standing)), ""]
            room = max(3, height // len(shown) - len(standing.bars) - 8)
            parts += _agents(ledger, standing, room)
            if standing.turn.verdict:
                parts.append(Text(wording.plain(standing.turn.verdict, 600), style="red"))
    return Group(*parts) if parts else Text(f"Waiting for a session in {wording.plain(project, 200)}.")


def _bars(standing: status.Standing) -> Table:
    grid = Table.grid(padding=(0, 2))
    for bar in standing.bars:
        drawn = Text("no limit", style="dim")
        if bar.limit:
            filled = min(_BAR, round(_BAR * bar.used / bar.limit.amount))
            style = "red" if nearly_spent(bar.used, bar.limit.amount) else "green"
            drawn = Text.assemble(("█" * filled, style), ("░" * (_BAR - filled), "dim"))
        grid.add_row(f"{bar.scope}.{bar.unit}", drawn, bar.figures)
    return grid


def _agents(ledger: Ledger, standing: status.Standing, room: int) -> list[RenderableType]:
    rows = terminal.table("agent", ("model", "effort"), (terminal.OUTPUT, "cost", "time"))
    for agent in standing.running[:room]:
        rows.add_row(*map(Text, status.agent_cells(ledger, agent, standing.now)))
    if len(standing.running) > room:
        rows.add_row(f"and {len(standing.running) - room} more")
    return [rows, ""] if standing.running else []
