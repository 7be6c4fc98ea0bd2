"""One budget for many machines, on Redis or Valkey. Only counters and a random id leave the machine.

Each machine reports its running total for a day, never an increment, so a report that is repeated, late
or sent to a server that has restarted is counted once.
"""

import importlib
import queue
import threading
from collections.abc import Callable
from functools import cache
from typing import cast

lazy import redis
lazy from redis.backoff import NoBackoff
lazy from redis.retry import Retry

from agent_pacer import wording
from agent_pacer.errors import PacerError
lazy from agent_pacer import installer

type Totals = dict[str, dict[str, float]]  # by day, then by unit

_TIMEOUT_SECONDS, _LONGEST_SECONDS = 1.0, 3.0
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


class Outage(PacerError):
    """The server does not answer. Any other failure is a fault of the set-up, which will not pass by itself."""


def exchange(url: str, name: str, machine: str, mine: Totals) -> Totals:
    """What the other machines have spent, in one atomic round trip. Raises PacerError."""
    try:
        importlib.import_module("redis")
    except ImportError:
        raise PacerError(f"The shared budget needs redis-py. Run: {installer.command('shared')}") from None
    keys = [f"pacer:{{{name}}}:{day}" for day in mine]
    amounts = [str(round(total[unit] * scale)) for total in mine.values() for unit, scale in _SCALE.items()]
    where = f"The shared budget at {wording.redacted(url)}"
    try:
        reply = iter(
            _in_time(lambda: cast(list[int], _client(url).eval(_EXCHANGE, len(keys), *keys, machine, *amounts)))
        )
    except redis.AuthenticationError:
        raise PacerError(f"{where} refuses the password in its address.") from None
    except redis.exceptions.NoPermissionError:
        raise PacerError(f"{where} does not let this user run scripts. Allow it EVAL and the keys pacer:*.") from None
    except redis.exceptions.AskError, redis.exceptions.ClusterDownError:
        raise PacerError(f"{where} is a cluster, which pacer cannot use. Name a single server.") from None
    except (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError, OSError) as error:
        raise Outage(f"{where} is unreachable ({type(error).__name__}).") from None  # its text may quote the address
    except redis.ResponseError as error:
        raise PacerError(f"{where} refuses pacer's script: {wording.plain(str(error), 60)}") from None
    except (redis.RedisError, ValueError, TypeError) as error:
        raise PacerError(f"{where} cannot be used ({type(error).__name__}). Check its address.") from None
    return {day: {unit: next(reply) / scale for unit, scale in _SCALE.items()} for day in mine}


def _in_time(call: Callable[[], list[int]]) -> list[int]:
    """A socket's timeout does not cover looking up the server's name. An executor's thread would hold up the exit."""
    outcome: queue.SimpleQueue[list[int] | Exception] = queue.SimpleQueue()

    def run() -> None:
        try:
            outcome.put(call())
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        result = outcome.get(timeout=_LONGEST_SECONDS)
    except queue.Empty:
        raise TimeoutError from None
    if isinstance(result, Exception):
        raise result
    return result


@cache
def _client(url: str) -> redis.Redis:
    return redis.Redis.from_url(
        url,
        socket_timeout=_TIMEOUT_SECONDS,
        socket_connect_timeout=_TIMEOUT_SECONDS,
        retry=Retry(NoBackoff(), 0),
        protocol=2,  # with no driver info either, connecting adds no round trip
        driver_info=None,
    )
