"""pacer's predictions against recordings."""

import json
import statistics
from pathlib import Path

from agent_pacer.client import settings, transcripts
from agent_pacer.effort import chain
from benchmarks.bench import Bench, table

_DECLARED = {"fmlow": "low", "fmint": "20"}  # the definitions that the recorded cases use


def _hidden(path: Path, scratch: Path) -> Path:
    """A copy in which every row is a placeholder."""
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    for message in (row["message"] for row in rows if row.get("type") == "assistant"):
        message["stop_reason"], message["usage"]["output_tokens"] = None, 1
    copy = scratch / "hidden.jsonl"
    copy.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
    return copy


def estimates(bench: Bench) -> None:
    if not bench.transcripts:
        print("Skipped: it needs --transcripts.")
        return
    pairs = []
    for path in sorted(bench.transcripts.rglob("*.jsonl")):
        guesses = {one.id: one.estimated_output for one in list(transcripts.Reader(str(_hidden(path, bench.scratch))))}
        pairs += [(one.usage.output_tokens, guesses[one.id]) for one in transcripts.Reader(str(path)) if one.final]
    errors = sorted(abs(guess - true) / true for true, guess in pairs)
    total = sum(guess for _, guess in pairs) / sum(true for true, _ in pairs) - 1
    row = (
        len(pairs),
        f"{total:+.1%}",
        f"{statistics.median(errors):.0%}",
        f"{errors[len(errors) * 9 // 10]:.0%}",
        f"{errors[-1]:.0%}",
    )
    table(["Responses", "Error of the total", "Median error of one", "90th percentile", "Worst"], [row])


def effort(bench: Bench) -> None:
    if not bench.effort_cases:
        print("Skipped: it needs --effort-cases.")
        return
    rows = json.loads(bench.effort_cases.read_text())["rows"]
    wrong = [f"{row['case']}: {row['agent']}" for row in rows if [_predict(row)] != row["api_effort"]]
    table(["Cases", "Predicted rightly", "Wrong"], [(len(rows), len(rows) - len(wrong), ", ".join(wrong) or "none")])


def _predict(row: dict) -> str | None:
    given, call = row["inputs"], row["call"] or {}
    scopes = {
        scope: given.get(key, {})
        for scope, key in zip(
            ("managed", "flag", "project", "user"), ("managed", "settings", "project", "user"), strict=True
        )
    }
    around = settings.surroundings(scopes | {"environment": {"env": given.get("env", {})}}, given.get("flag"))
    case = chain.Case(
        model=row["model"],
        is_lead=row["agent"] == "main",
        requested=call.get("effort"),
        declared=_DECLARED.get(call.get("subagent_type") or call.get("agentType")),
        session=around.flag,
        session_model="claude-sonnet-5-6",
    )
    return chain.predict(case, around).level
