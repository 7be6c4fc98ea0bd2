"""Rates from genai-prices. It is slow to import, so the ledger keeps what it says for a day."""

from datetime import UTC, datetime
from decimal import Decimal

from genai_prices import Usage, calc_price
from genai_prices.types import ModelPrice, TieredPrices

from agent_pacer.effort.levels import canonical
from agent_pacer.prices.rates import UNPRICED
from agent_pacer.record import Json


def look_up(model: str, *, fast: bool, at: float) -> Json:
    """Anthropic's list price on that date, which is what the client counts on every provider."""
    for name in (canonical(model), model.removesuffix("[1m]").rpartition("anthropic.")[2]):
        try:
            found = calc_price(
                Usage(),
                name,
                provider_id="anthropic",
                genai_request_timestamp=datetime.fromtimestamp(at, UTC),
                price_context={"speed": "fast"} if fast else None,
            )
        except LookupError:
            continue
        return _plain(found.model_price)
    return UNPRICED


def _plain(price: ModelPrice) -> Json:
    def steps(*names: str, scale: int = 1) -> list[list[float]]:
        rate = next((rate for name in names if (rate := getattr(price, name, None)) is not None), Decimal(0))
        if isinstance(rate, TieredPrices):
            return [[0, float(rate.base)], *([tier.start, float(tier.price)] for tier in rate.tiers)]
        return [[0, float(rate) * scale]]

    return {
        "priced": True,
        "input": steps("input_mtok"),
        "output": steps("output_mtok"),
        "cache_read": steps("cache_read_mtok", "input_mtok"),
        "cache_write": steps("cache_write_mtok", "input_mtok"),
        "hour_cache_write": steps("cache_write_1h_mtok", "cache_write_mtok", "input_mtok"),
        "web_search": steps("web_searches_kcount", scale=1000),
    }
