"""Token counts, dollars and times, as people type them."""

import re
import unicodedata

from agent_pacer import wording

NUMBER = r"(?:[0-9]{1,3}(?:[,_][0-9]{3})+|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+"
TIME_UNIT = r"hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s"

LARGEST = {"tokens": 10_000_000_000, "usd": 1_000_000, "time": 30 * 86_400, "agents": 10**6, "tool_calls": 10**9}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_EXAMPLES = {"tokens": '"500k" or 500000', "usd": '5 or "$2.50"', "time": '"90s", "20min" or "1h30m"'}


def parse(unit: str, value: object) -> float:
    """The amount that `value` stands for. Raises ValueError, with the cure, for any other."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        amount = None
    elif isinstance(value, str):
        amount = _from_text(unit, "".join(unicodedata.normalize("NFKC", value).lower().split()))
    else:
        amount = None if unit == "time" else value  # 30 could be seconds or minutes
    if amount is None:
        raise ValueError(f"cannot be read; write it like {_EXAMPLES.get(unit, '50')}")
    if not (amount > 0 if unit == "usd" else amount >= 1):
        raise ValueError("is too small for anything to run; raise it, or leave it out for no limit")
    if amount > LARGEST[unit]:
        raise ValueError(f"is too large; the most is {wording.amount(unit, LARGEST[unit])}")
    if unit == "usd":
        return float(amount)
    if unit != "time" and abs(amount - round(amount)) > 1e-3:
        raise ValueError("is not a whole number; write it without a fraction")
    return round(amount)


def seconds(text: str) -> float | None:
    part = f"({NUMBER})(weeks?|w|days?|d|{TIME_UNIT})"
    if not re.fullmatch(f"(?:{part})+", text.lower()):
        return None
    return sum(_number(count) * _SECONDS[name[0]] for count, name in re.findall(part, text.lower()))


def _from_text(unit: str, text: str) -> float | None:
    if len(text) > 40:
        return None
    if unit == "time":
        return seconds(text)
    shape = {"tokens": f"({NUMBER})([km]?)", "usd": rf"\$?({NUMBER})()"}.get(unit, f"({NUMBER})()")
    found = re.fullmatch(shape, text)
    return _number(found[1]) * {"": 1, "k": 1_000, "m": 1_000_000}[found[2]] if found else None


def _number(text: str) -> float:
    return float(text.replace(",", "").replace("_", ""))
