"""A model's rates as plain numbers, so that pricing a response imports nothing."""

from agent_pacer.prices.usage import Usage
from agent_pacer.record import Json

# Dollars per million tokens, as [prompt size above which it applies, rate] steps. No current model's
# standard price is higher, so a dollar limit still holds on a model whose price is unknown.
UNPRICED: Json = {
    "priced": False,
    "input": [[0, 15.0]],
    "output": [[0, 75.0]],
    "cache_read": [[0, 1.5]],
    "cache_write": [[0, 18.75]],
    "hour_cache_write": [[0, 30.0]],
    "web_search": [[0, 10_000.0]],
}


def cost(usage: Usage, rates: Json) -> float:
    prompt, hour = usage.prompt_tokens, usage.hour_cache_write_tokens
    counts = (
        ("input", usage.input_tokens),
        ("output", usage.output_tokens),
        ("cache_read", usage.cache_read_tokens),
        ("cache_write", usage.cache_write_tokens - hour),
        ("hour_cache_write", hour),
        ("web_search", usage.web_searches),
    )
    total = 0.0
    for kind, count in counts:
        if count > 0:
            steps = rates[kind]
            while prompt <= steps[-1][0] and len(steps) > 1:
                steps = steps[:-1]
            total += count * steps[-1][1]
    return total / 1_000_000
