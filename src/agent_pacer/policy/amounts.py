"""Token counts, dollars and times, as people type them."""

import re
import unicodedata

from agent_pacer.policy.units import Unit

NUMBER = r"(?:[0-9]{1,3}(?:[,_][0-9]{3})+|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+"
TIME_UNIT = r"hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s"

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


def parse(unit: Unit, value: object) -> float:
    """The amount that `value` stands for. Raises ValueError, with the cure, for any other."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        amount = None
    elif isinstance(value, str):
        amount = _from_text(unit, "".join(unicodedata.normalize("NFKC", value).lower().split()))
    else:
        amount = None if unit.measure in ("time", "quota") else value  # 30 could be minutes, and 0.9 could be 90%
    if amount is None:
        raise ValueError(f"cannot be read; write it like {unit.example}")
    if not (amount >= unit.least if unit.whole else amount > 0):
        raise ValueError("is too small for anything to run; raise it, or leave it out for no limit")
    if amount > unit.largest:
        raise ValueError(f"is too large; the most is {unit.show(unit.largest)}")
    if not unit.whole:
        return float(amount)
    if unit.measure != "time" and abs(amount - round(amount)) > 1e-3:
        raise ValueError("is not a whole number; write it without a fraction")
    return round(amount)


def seconds(text: str) -> float | None:
    part = f"({NUMBER})(weeks?|w|days?|d|{TIME_UNIT})"
    if not re.fullmatch(f"(?:{part})+", text.lower()):
        return None
    return sum(_number(count) * _SECONDS[name[0]] for count, name in re.findall(part, text.lower()))


def _from_text(unit: Unit, text: str) -> float | None:
    if len(text) > 40:
        return None
    if unit.measure == "time":
        return seconds(text)
    found = re.fullmatch(f"({NUMBER})(.?)", text.removeprefix(unit.prefix))
    multiple = found and {"": unit.measure != "quota", **(unit.multiples or {})}.get(found[2])
    return _number(found[1]) * multiple if found and multiple else None


def _number(text: str) -> float:
    return float(text.replace(",", "").replace("_", ""))
