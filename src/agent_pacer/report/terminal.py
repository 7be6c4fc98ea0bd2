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

OUTPUT = "output\ntokens"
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
        collapse_padding=True,
        expand=True,
    )


def tree(session: Json) -> Iterator[RenderableType]:
    origin = f"started by an agent of {session['started_by']['session'][:8]}" if session["started_by"] else ""
    facts = (cells.title(session), cells.moment(session["started"]), origin or session["project"])
    yield Text("  ".join(wording.plain(one, 200) for one in facts), style="bold")
    rows = table("", ("model", "effort"), (OUTPUT, "cost", "% out/\nwrite/read", "time"))
    agents = {agent["id"]: agent for agent in session["agents"]}
    for number, turn in enumerate(session["turns"], 1):
        own = (one for one in turn["limits"] if one["scope"] in ("turn", "job"))
        limits = [UNITS[one["unit"]].show(one["amount"]) for one in own]
        title = f"Turn {number}" + (f" ({', '.join(limits).replace(' output', '')})" if limits else "")
        rows.add_row(title, "", "", *_figures(turn), wording.duration(turn["seconds"]), style="bold")
        lead, leader = turn["lead"], agents.get(MAIN)
        name = cells.name(leader) if leader else "lead"
        level = cells.effort(leader) if leader and leader["effort"]["declared"] else lead["effort"] or "-"
        rows.add_row(name, wording.model(lead["model"]), level, *_figures(lead))
        if leader and leader["turn"] == turn["id"] and (leader["stopped_by"] or leader["failed_with"]):
            rows.add_row(f"! {cells.ending(leader)}", style="red")
        _add_subagents(rows, [agents[part["id"]] | part for part in turn["agents"]])
    if not session["turns"]:
        if MAIN in agents:
            _add_agent(rows, "", agents[MAIN])
        _add_subagents(rows, session["agents"])
    yield rows
    yield ""
    yield from _closing(session)
    yield from findings(cells.findings(session))


def findings(found: list[Json]) -> Iterator[RenderableType]:
    if not found:
        return
    yield from ("", Text("What cost most needlessly", style="bold"))
    rows = Table.grid(Column(justify="right", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for one in found:
        rows.add_row(wording.dollars(one["usd"]), f"{one['who']}: {one['what']}.")
        rows.add_row("", one["advice"])
    yield rows


def _figures(holder: Json) -> tuple[str, str, str]:
    return cells.output(holder), cells.cost(holder), cells.shares(holder)


def _add_subagents(rows: Table, agents: list[Json]) -> None:
    for lines, agent in cells.in_tree_order(agents):
        _add_agent(rows, lines, agent)


def _add_agent(rows: Table, lines: str, agent: Json) -> None:
    figures = (*_figures(agent), wording.duration(agent["seconds"]))
    rows.add_row(lines + cells.name(agent), wording.model(agent["model"]), cells.effort(agent), *figures)
    if ending := cells.ending(agent):
        under = lines.replace("├", "│").replace("└", " ")
        style = "red" if agent["stopped_by"] or agent["failed_with"] else "yellow"
        rows.add_row(Text(f"{under}! {ending}", no_wrap=False, overflow="fold"), style=style)


def _closing(session: Json) -> Iterator[RenderableType]:
    """Last, because that is what stays on the screen."""
    subagents = [agent for agent in session["agents"] if agent["id"] != MAIN]
    stopped = sum(bool(agent["stopped_by"]) for agent in subagents)
    count = wording.counted(len(subagents), "subagent") + (f", {stopped} stopped" if stopped else "")
    yield Text(f"{count}. {cells.output(session)} output tokens, {cells.cost(session)}.", style="bold")
    output, writes, reads = cells.split(session)
    yield (
        f"Output {output}, cache writes {writes} ({wording.tokens(session['cache_write_tokens'])} tokens), "
        f"cache reads {reads} ({wording.tokens(session['cache_read_tokens'])})."
    )
    for number, turn in enumerate(session["turns"], 1):
        if points := [UNITS[unit].show(amount) for unit, amount in turn["points"].items()]:
            yield Text(f"Turn {number}: {' and '.join(points)} went while it ran.")
        if turn["verdict"]:
            yield Text(f"Turn {number}: {wording.plain(turn['verdict'], 600)}", style="red")
    yield from cells.legend([session])


def summary(groups: list[Json], by: str) -> Iterator[RenderableType]:
    rows = table(by, (), ("requests", "output tokens", "cost"))
    for group in groups:
        rows.add_row(
            wording.plain(group[by] or "none", 200), f"{group['requests']:,}", cells.output(group), cells.cost(group)
        )
    total = shape.total(groups)
    rows.add_row("total", f"{total['requests']:,}", cells.output(total), cells.cost(total), style="bold")
    yield rows
    yield from cells.legend(groups)


def index(sessions: list[Json]) -> Iterator[RenderableType]:
    rows = table("latest sessions", ("started",), ("subagents", OUTPUT, "cost"))
    for session in sessions:
        title = wording.plain(f"{session['id'][:8]} {cells.ending(session)} {session['title'] or ''}")
        figures = (
            str(sum(agent["id"] != MAIN for agent in session["agents"])),
            cells.output(session),
            cells.cost(session),
        )
        rows.add_row(title, cells.moment(session["started"]), *figures, style="red" if session["stopped_by"] else "")
    yield rows
    yield ""
