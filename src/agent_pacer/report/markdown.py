"""Reports for a pull request or a CI summary. Whatever an agent or a person wrote stays text."""

import re
from collections.abc import Iterable, Iterator

from agent_pacer import wording
from agent_pacer.events import MAIN
from agent_pacer.record import Json
from agent_pacer.report import cells, shape

_MOST_ROWS = 200  # GitHub drops a summary of over 1 MB
_MOST_SESSIONS = 20


def render(sessions: list[Json], totals: list[Json] | None = None) -> str:
    if not sessions:
        return "pacer recorded nothing.\n"
    total = shape.total(sessions)
    lines = [f"## pacer: {_figure(cells.cost(total))}, {_figure(cells.output(total))} output tokens", ""]
    lines += _findings(cells.worth_showing(totals or []))
    for session in sessions[:_MOST_SESSIONS]:
        lines += _session(session)
    if len(sessions) > _MOST_SESSIONS:
        lines += [f"{wording.counted(len(sessions) - _MOST_SESSIONS, 'more session')} count in the total.", ""]
    return "\n".join([*lines, *map(_figure, cells.legend(sessions))]).rstrip() + "\n"


def _session(session: Json) -> Iterator[str]:
    yield from (f"### {text(cells.title(session))}", "")
    for verdict in dict.fromkeys(turn["verdict"] for turn in session["turns"] if turn["verdict"]):
        yield from (f"**Cut short.** {text(verdict, 900)}", "")
    agents = [agent for agent in session["agents"] if agent["id"] == MAIN]
    agents += [agent for _, agent in cells.in_tree_order(session["agents"])]
    yield _row(("Agent", "Model", "Effort", "Output tokens", "Cost", *cells.SPLIT, "Time", "Ending"))
    yield _row(("---", "---", "---", *["--:"] * 6, "---"))
    for agent in agents[:_MOST_ROWS]:
        names = (cells.name(agent), wording.model(agent["model"]), cells.effort(agent))
        figures = (cells.output(agent), cells.cost(agent), *cells.split(agent), wording.duration(agent["seconds"]))
        yield _row((*map(text, names), *map(_figure, figures), text(cells.ending(agent))))
    if len(agents) > _MOST_ROWS:
        yield _row([f"and {len(agents) - _MOST_ROWS} more"])
    yield ""
    yield from _findings(cells.findings(session))


def _findings(found: list[Json]) -> Iterator[str]:
    yield from ("**What cost most needlessly**", "") * bool(found)
    for one in found:
        yield _figure(f"- {wording.dollars(one['usd'])}, ") + f"{text(one['who'])}: {one['what']}. {one['advice']}"
    yield from [""] * bool(found)


def text(words: str, width: int = 120) -> str:
    """In a code span, as escapes would not keep GitHub from making links and mentions."""
    line = wording.plain(words, width).replace("`", "'").replace("|", "¦")
    return line if re.fullmatch("[A-Za-z ,→…]*", line) else f"`{line}`"


def _figure(figure: str) -> str:
    return figure.replace("~", "\\~").replace("$", "\\$")


def _row(cells_: Iterable[str]) -> str:
    return f"| {' | '.join(cells_)} |"
