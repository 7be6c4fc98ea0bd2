"""What an agent paid for needlessly, worked out from the counts of its requests."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from agent_pacer import wording
from agent_pacer.budget import estimate
from agent_pacer.effort.models import canonical
from agent_pacer.events import MAIN
from agent_pacer.record import Json
from agent_pacer.report import advice, costs

# All in tokens, but for the shares.
_LEAST_MISS, _LEAST_MISS_SHARE = 2_000, 0.05
_COMPACTED_SHARE = 0.7  # of the prompt before
_LARGE_RESULT, _FEWEST_CARRIERS = 20_000, 3
_LARGE_CONTEXT, _ORDINARY_CONTEXT, _FEWEST_READS = 100_000, 50_000, 10
_MOST_MOMENTS = 50


class Step(NamedTuple):
    """One request of a conversation."""

    at: float
    model: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    usd: float
    hour_cache: bool
    leads_to_tools: bool  # what joins the conversation after it is its tools' results


class Loop(NamedTuple):
    cause: str
    at: float
    length: int
    repeats: int


class _Waste(NamedTuple):
    kind: str
    cause: str
    at: float
    usd: float
    size: float  # in tokens, or in repeats


_Prices = Callable[[int], dict[str, float]]  # of the step with that index


def of(
    agent: str, steps: Sequence[Step], loops: Iterable[Loop], rates: Callable[[str], Json], after: float = 0
) -> list[Json]:
    """One for each kind and cause."""

    def prices(index: int) -> dict[str, float]:
        return costs.per_token(steps[index]._asdict(), rates(steps[index].model), steps[index].hour_cache)

    prompts = [step.input_tokens + step.cache_read_tokens + step.cache_write_tokens for step in steps]
    results = list(_large_results(steps, prompts, prices))
    context = _large_context(steps, prices, less=sum(one.usd for one in results), after=after)
    groups = defaultdict(list)
    for waste in (*_misses(steps, prompts, prices), *_loops(steps, loops), *results, *context):
        if waste.at > after and waste.usd > 0:
            groups[waste.kind, waste.cause].append(waste)
    return [_finding(agent, kind, cause, wastes, steps[-1].hour_cache) for (kind, cause), wastes in groups.items()]


def dearest_first(found: Iterable[Json]) -> list[Json]:
    return sorted(found, key=lambda finding: -finding["usd"])


def totals(found: Iterable[Json]) -> list[Json]:
    """Over many sessions, each kind and cause with its dearest case's session, agent and advice."""
    sums: dict[tuple[str, str], Json] = {}
    for one in dearest_first(found):
        first = {key: one[key] for key in ("kind", "cause", "session", "agent", "advice")}
        total = sums.setdefault((one["kind"], one["cause"]), first | {"usd": 0, "count": 0, "agents": 0})
        total |= {
            "usd": total["usd"] + one["usd"],
            "count": total["count"] + one["count"],
            "agents": total["agents"] + 1,
        }
    for total in sums.values():
        who = "the lead" if total["agent"] == MAIN else f"agent {total['agent']}"
        where = f"{wording.counted(total['agents'], 'agent')}, most in " * (total["agents"] > 1)
        total["what"] = advice.title(total["kind"], total["cause"])
        total["who"] = wording.plain(f"{where}{who} of {total['session'][:8]}")
    return dearest_first(sums.values())


def _finding(agent: str, kind: str, cause: str, wastes: list[_Waste], hour_cache: bool) -> Json:
    return {
        "kind": kind,
        "cause": cause,
        "agent": agent,
        "usd": round(sum(one.usd for one in wastes), 8),
        "count": len(wastes),
        "at": [one.at for one in wastes[-_MOST_MOMENTS:]],
        "what": advice.fact(kind, cause, len(wastes), max(one.size for one in wastes)),
        "advice": advice.change(cause, is_lead=agent == MAIN, hour_cache=hour_cache),
    }


def _misses(steps: Sequence[Step], prompts: list[int], prices: _Prices) -> Iterator[_Waste]:
    """A request read less from the cache than the one before had left there."""
    for index in range(1, len(steps)):
        before, step = steps[index - 1], steps[index]
        readable = min(before.cache_read_tokens + before.cache_write_tokens, prompts[index])
        lost = readable - step.cache_read_tokens
        if lost < _LEAST_MISS or lost <= _LEAST_MISS_SHARE * readable:
            continue
        if prompts[index] < _COMPACTED_SHARE * prompts[index - 1]:
            cause = "compaction"
        elif canonical(step.model) != canonical(before.model):
            cause = "model-switch"
        else:
            cause = "idle" if step.at - before.at > estimate.cache_life(before.hour_cache) else "changed-prompt"
        price = prices(index)
        paid = price["cache_write" if step.cache_write_tokens else "input"]
        yield _Waste("cache-miss", cause, step.at, lost * (paid - price["cache_read"]), lost)


def _loops(steps: Sequence[Step], loops: Iterable[Loop]) -> Iterator[_Waste]:
    charged: set[Step] = set()
    for loop in loops:
        wasted = [step for step in [one for one in steps if one.at <= loop.at][-loop.length :] if step not in charged]
        charged.update(wasted)
        yield _Waste("loop", loop.cause, loop.at, sum(step.usd for step in wasted), loop.repeats)


def _large_results(steps: Sequence[Step], prompts: list[int], prices: _Prices) -> Iterator[_Waste]:
    for index in range(1, len(steps) - _FEWEST_CARRIERS):
        size = prompts[index] - prompts[index - 1] - steps[index - 1].output_tokens
        if size < _LARGE_RESULT or not steps[index - 1].leads_to_tools:
            continue
        later = range(index + 1, len(steps))
        end = next((one for one in later if prompts[one] < _COMPACTED_SHARE * prompts[one - 1]), len(steps))
        if (carriers := end - index - 1) >= _FEWEST_CARRIERS:
            price = prices(index)
            usd = size * (price["cache_write"] + carriers * price["cache_read"])
            yield _Waste("large-result", "carried", steps[index].at, usd, size)


def _large_context(steps: Sequence[Step], prices: _Prices, *, less: float, after: float) -> Iterator[_Waste]:
    own = [index for index, step in enumerate(steps) if step.at > after]
    mean = sum(steps[index].cache_read_tokens for index in own) / max(1, len(own))
    if len(own) < _FEWEST_READS or mean < _LARGE_CONTEXT:
        return
    samples = {steps[index].model: index for index in own}
    price = {model: prices(index)["cache_read"] for model, index in samples.items()}
    reads = [(steps[index].cache_read_tokens, price[steps[index].model]) for index in own]
    if sum(tokens * each for tokens, each in reads) > sum(steps[index].usd for index in own) / 2:
        usd = sum(max(0, tokens - _ORDINARY_CONTEXT) * each for tokens, each in reads) - less
        first = steps[0]
        cause = "from-start" if first.cache_read_tokens + first.cache_write_tokens > mean / 2 else "growth"
        crossed = next(steps[index].at for index in own if steps[index].cache_read_tokens >= _LARGE_CONTEXT)
        yield _Waste("large-context", cause, crossed, usd, mean)
