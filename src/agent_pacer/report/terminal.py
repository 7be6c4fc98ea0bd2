"""Reports for a terminal of 80 columns or more. Colour adds nothing that the text does not say."""

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from agent_pacer import wording
from agent_pacer.events import MAIN
from agent_pacer.policy.units import UNITS
from agent_pacer.record import Json
from agent_pacer.report import cells, shape

_NARROWEST, _WIDEST = 80, 120  # a narrower terminal wraps the lines, which loses nothing


def show(parts: Iterator[RenderableType]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = min(max(console.width, _NARROWEST), _WIDEST)
    for part in parts:
        console.print(part)


def table(first: str, left: tuple[str, ...], right: tuple[str, ...]) -> Table:
    """Only the first column gives way when there is too little room."""
    return Table(
        Column(first, ratio=1, no_wrap=True, width=10),
        *(Column(header, no_wrap=True, max_width=18) for header in left),
        *(Column(header, no_wrap=True, justify="right") for header in right),
        box=None,
        pad_edge=False,
        expand=True,
    )


def tree(session: Json) -> Iterator[RenderableType]:
    origin = f"started by an agent of {session['started_by']['session'][:8]}" if session["started_by"] else ""
    facts = (f"Session {session['id'][:8]}", cells.moment(session["started"]), origin or session["project"])
    yield Text(wording.plain("  ".join(facts), 400), style="bold")
    rows = table("", ("model", "effort"), ("output", "cost", "time"))
    by_turn = shape.split(session["agents"], "turn")
    leader = next((cells.name(agent) for agent in session["agents"] if agent["id"] == MAIN), "lead")
    for number, turn in enumerate(session["turns"], 1):
        limits = [UNITS[one["unit"]].show(one["amount"]) for one in turn["limits"] if one["scope"] in ("turn", "job")]
        title = f"Turn {number}" + (f" ({', '.join(limits).replace(' output', '')})" if limits else "")
        lead, seconds = turn["lead"], wording.duration(turn["seconds"])
        rows.add_row(title, "", "", cells.output(turn), cells.cost(turn), seconds, style="bold")
        rows.add_row(leader, wording.model(lead["model"]), lead["effort"] or "-", cells.output(lead), cells.cost(lead))
        if any(agent["id"] == MAIN and agent["stopped_by"] for agent in by_turn.get(turn["id"], [])):
            rows.add_row(f"! {cells.ending(turn)}", style="red")
        _add_subagents(rows, by_turn.get(turn["id"], []))
    if not session["turns"]:
        for lead in (agent for agent in session["agents"] if agent["id"] == MAIN):
            _add_agent(rows, "", lead)
        _add_subagents(rows, session["agents"])
    yield rows
    yield ""
    yield from _closing(session)


def _add_subagents(rows: Table, agents: list[Json]) -> None:
    for lines, agent in cells.in_tree_order(agents):
        _add_agent(rows, lines, agent)
        if ending := cells.ending(agent):
            under = lines.replace("├", "│").replace("└", " ")
            rows.add_row(f"{under}! {ending}", style="red" if agent["stopped_by"] else "yellow")


def _add_agent(rows: Table, lines: str, agent: Json) -> None:
    figures = (cells.output(agent), cells.cost(agent), wording.duration(agent["seconds"]))
    rows.add_row(lines + cells.name(agent), wording.model(agent["model"]), cells.effort(agent), *figures)


def _closing(session: Json) -> Iterator[RenderableType]:
    """Last, because that is what stays on the screen."""
    subagents = [agent for agent in session["agents"] if agent["id"] != MAIN]
    stopped = sum(bool(agent["stopped_by"]) for agent in subagents)
    count = wording.counted(len(subagents), "subagent") + (f", {stopped} stopped" if stopped else "")
    yield Text(f"{count}. {cells.output(session)} output tokens, {cells.cost(session)}.", style="bold")
    yield (
        f"Input {session['input_tokens']:,}, cache read {session['cache_read_tokens']:,}, "
        f"cache write {session['cache_write_tokens']:,}."
    )
    for number, turn in enumerate(session["turns"], 1):
        if points := [UNITS[unit].show(amount) for unit, amount in turn["points"].items()]:
            yield Text(f"Turn {number}: {' and '.join(points)} went while it ran.")
        if turn["verdict"]:
            yield Text(f"Turn {number}: {wording.plain(turn['verdict'], 600)}", style="red")
    yield from cells.legend([session])


def summary(groups: list[Json], by: str) -> Iterator[RenderableType]:
    rows = table(by, (), ("requests", "output", "cost"))
    for group in groups:
        rows.add_row(
            wording.plain(group[by] or "none", 200), f"{group['requests']:,}", cells.output(group), cells.cost(group)
        )
    total = shape.total(groups)
    rows.add_row("total", f"{total['requests']:,}", cells.output(total), cells.cost(total), style="bold")
    yield rows
    yield from cells.legend(groups)


def index(sessions: list[Json]) -> Iterator[RenderableType]:
    rows = table("latest sessions", ("started",), ("subagents", "output", "cost"))
    for session in sessions:
        title = wording.plain(f"{session['id'][:8]} {cells.ending(session)}")
        figures = (
            str(sum(agent["id"] != MAIN for agent in session["agents"])),
            cells.output(session),
            cells.cost(session),
        )
        rows.add_row(title, cells.moment(session["started"]), *figures, style="red" if session["stopped_by"] else "")
    yield rows
    yield ""
