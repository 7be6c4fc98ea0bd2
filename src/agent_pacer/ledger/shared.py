"""One budget for many machines, on Redis or Valkey. Only counters and a random id leave the machine.

Each machine reports its running total for a day, never an increment, so a report that is repeated, late
or sent to a server that has restarted is counted once.
"""

from functools import cache
from typing import TYPE_CHECKING, cast

from agent_pacer import wording
from agent_pacer.errors import PacerError

if TYPE_CHECKING:
    import redis

Totals = dict[str, dict[str, float]]  # by day, then by unit

_TIMEOUT_SECONDS = 1.0
_SCALE = {"tokens": 1, "usd": 1_000_000}
_EXCHANGE = """
local elsewhere = {}
for day, key in ipairs(KEYS) do
  for index, unit in ipairs({'tokens', 'usd'}) do
    local field = ARGV[1] .. ':' .. unit
    local reported = tonumber(ARGV[2 * day + index - 1])
    local known = tonumber(redis.call('HGET', key, field) or 0)
    if reported > known then
      redis.call('HSET', key, field, reported)
      redis.call('HINCRBY', key, unit, reported - known)
      redis.call('EXPIRE', key, 16 * 86400)
    end
    table.insert(elsewhere, tonumber(redis.call('HGET', key, unit) or 0) - math.max(known, reported))
  end
end
return elsewhere
"""


def exchange(url: str, name: str, machine: str, mine: Totals) -> Totals:
    """What the other machines have spent, in one atomic round trip. Raises PacerError."""
    try:
        import redis
    except ImportError:
        raise PacerError(
            'The shared budget needs redis-py. In a clone of pacer, run: pip install ".[shared]".'
        ) from None
    keys = [f"pacer:{{{name}}}:{day}" for day in mine]
    amounts = [str(round(total[unit] * scale)) for total in mine.values() for unit, scale in _SCALE.items()]
    try:
        reply = iter(cast(list[int], _client(url).eval(_EXCHANGE, len(keys), *keys, machine, *amounts)))
    except redis.AuthenticationError:
        raise PacerError(f"The shared budget at {wording.redacted(url)} refuses the password in shared.url.") from None
    except (redis.RedisError, OSError, ValueError, TypeError) as error:  # whose text may quote the address
        raise PacerError(
            f"The shared budget at {wording.redacted(url)} is unreachable ({type(error).__name__})."
        ) from None
    return {day: {unit: next(reply) / scale for unit, scale in _SCALE.items()} for day in mine}


@cache
def _client(url: str) -> "redis.Redis":
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    return redis.Redis.from_url(
        url,
        socket_timeout=_TIMEOUT_SECONDS,
        socket_connect_timeout=_TIMEOUT_SECONDS,
        retry=Retry(NoBackoff(), 0),
        protocol=2,  # with no driver info either, connecting adds no round trip
        driver_info=None,
    )
