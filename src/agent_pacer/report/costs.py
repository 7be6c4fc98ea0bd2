"""What each kind of token took of a cost. The total is the ledger's, and list prices say how it divides."""

import operator

from agent_pacer.prices import rates
from agent_pacer.record import Json

KINDS = ("output", "cache_write", "cache_read", "input")
_TOKENS = operator.itemgetter(*(f"{kind}_tokens" for kind in KINDS))
# The usual proportions, for a model whose rates the ledger no longer holds.
USUAL_RATES = {
    kind: [[0, rate]]
    for kind, rate in {"input": 1, "output": 5, "cache_read": 0.1, "cache_write": 1.25, "hour_cache_write": 2}.items()
}


def per_token(counts: Json, listed: Json, hour_share: float) -> dict[str, float]:
    """Dollars for one token of each kind, such that the counts come to their `usd`."""
    tokens = _TOKENS(counts)
    prompt = sum(tokens[1:]) / max(1, counts.get("requests", 1))
    prices = {kind: rates.rate(listed[kind], prompt) for kind in KINDS}
    prices["cache_write"] += hour_share * (rates.rate(listed["hour_cache_write"], prompt) - prices["cache_write"])
    total = sum(map(operator.mul, tokens, prices.values(), strict=True))
    return {kind: price * counts["usd"] / total if total else 0 for kind, price in prices.items()}


def by_kind(counts: Json, listed: Json, hour_share: float) -> dict[str, float]:
    """Dollars with no tokens behind them count as input."""
    prices = per_token(counts, listed, hour_share)
    parts = {kind: counts[f"{kind}_tokens"] * prices[kind] for kind in KINDS[:-1]}
    return parts | {"input": counts["usd"] - sum(parts.values())}
