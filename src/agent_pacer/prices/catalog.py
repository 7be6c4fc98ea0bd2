"""Rates from genai-prices. It is slow to import, so the ledger keeps what it says for a day."""

from datetime import UTC, datetime
from decimal import Decimal

from genai_prices import Usage, calc_price
from genai_prices.types import ModelPrice, TieredPrices

from agent_pacer.effort import models
from agent_pacer.errors import PacerError
from agent_pacer.record import Json


def look_up(spelling: str, *, fast: bool, at: float) -> Json:
    """Anthropic's list price on that date, which is what the client counts on every provider.

    The client charges Opus's price for a model that it does not know, so that is taken for one with no price yet.
    A new Haiku or Fable would be far from that, and is taken to cost what the last one does.
    """
    model = models.read(spelling)
    own = (model.name, spelling.removesuffix("[1m]").rpartition("anthropic.")[2])
    for name in (*own, models.ALIASES[model.family if model.family in ("haiku", "fable") else "opus"]):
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
        return _plain(found.model_price) | {"priced": name in own}
    raise PacerError("genai-prices knows no current model. Upgrade it.")


def _plain(price: ModelPrice) -> Json:
    def steps(*names: str, scale: int = 1) -> list[list[float]]:
        rate = next((rate for name in names if (rate := getattr(price, name, None)) is not None), Decimal(0))
        if isinstance(rate, TieredPrices):
            return [[0, float(rate.base)], *([tier.start, float(tier.price)] for tier in rate.tiers)]
        return [[0, float(rate) * scale]]

    return {
        "input": steps("input_mtok"),
        "output": steps("output_mtok"),
        "cache_read": steps("cache_read_mtok", "input_mtok"),
        "cache_write": steps("cache_write_mtok", "input_mtok"),
        "hour_cache_write": steps("cache_write_1h_mtok", "cache_write_mtok", "input_mtok"),
        "web_search": steps("web_searches_kcount", scale=1000),
    }
