"""A model's rates as plain numbers, so that pricing a response imports nothing.

Each is in dollars per million tokens, as [prompt size above which it applies, rate] steps.
"""

from agent_pacer.effort.models import canonical
from agent_pacer.prices.usage import Usage
from agent_pacer.record import Json, Record

_ONE_COUNTRY = 1.1  # the surcharge for inference that is kept in the US
_OVERRIDES = {"input": "input", "output": "output", "cache_read": "cacheRead", "cache_write": "cacheWrite"}


class Prices(Record):
    """What one token takes of a limit."""

    read: float
    write: float
    output: float


IN_TOKENS = Prices(read=0, write=0, output=1)


def cost(usage: Usage, rates: Json) -> float:
    prompt, hour = usage.prompt_tokens, usage.hour_cache_write_tokens
    tokens = (
        usage.input_tokens * rate(rates["input"], prompt)
        + usage.output_tokens * rate(rates["output"], prompt)
        + usage.cache_read_tokens * rate(rates["cache_read"], prompt)
        + max(0, usage.cache_write_tokens - hour) * rate(rates["cache_write"], prompt)
        + (hour and hour * rate(rates["hour_cache_write"], prompt))
    )
    searches = usage.web_searches and usage.web_searches * rate(rates["web_search"], prompt)
    return tokens * (_ONE_COUNTRY if usage.in_one_country else 1) + searches


def prices(rates: Json, prompt: float, *, hour_cache: bool, factor: float) -> Prices:
    kinds = ("cache_read", "hour_cache_write" if hour_cache else "cache_write", "output")
    read, write, output = (factor * rate(rates[kind], prompt) for kind in kinds)
    return Prices(read=read, write=write, output=max(output, 1e-12))


def for_organisation(rates: Json, model: str, pricing: Json) -> Json:
    """With the client's managed `modelPricing` applied."""
    overrides, multiplier = pricing.get("overrides"), pricing.get("multiplier")
    rows = {name.lower(): row for name, row in overrides.items()} if isinstance(overrides, dict) else {}
    row = rows.get(model.lower()) or next((rows[name] for name in rows if canonical(name) == canonical(model)), None)
    if isinstance(row, dict) and all(isinstance(row.get(key), int | float) for key in _OVERRIDES.values()):
        own = {kind: [[0, row[key]]] for kind, key in _OVERRIDES.items()}
        rates = rates | own | {"hour_cache_write": own["cache_write"], "priced": True}
    if isinstance(multiplier, int | float) and 0 < multiplier <= 10:
        steps = {kind: one for kind, one in rates.items() if isinstance(one, list)}
        rates = rates | {kind: [[start, each * multiplier] for start, each in one] for kind, one in steps.items()}
    return rates


def rate(steps: list[list[float]], prompt: float) -> float:
    while len(steps) > 1 and prompt <= steps[-1][0]:
        steps = steps[:-1]
    return steps[-1][1] / 1_000_000
