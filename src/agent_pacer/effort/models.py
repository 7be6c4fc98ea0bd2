"""Reading a model's name, in any provider's spelling."""

from agent_pacer.record import Record

FAMILIES = ("haiku", "sonnet", "opus", "fable")  # cheapest first
ALIASES = {
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
    "fable": "claude-fable-5-2",
}


class Model(Record):
    name: str  # as Anthropic's API spells it, without a date
    family: str | None = None
    version: tuple[int, int] | None = None


_known: dict[str, Model] = {}


def read(spelling: str) -> Model:
    """`claude-opus-4-6` from `anthropic/claude-opus-4.6`, `us.anthropic.claude-opus-4-6-v1:0` and the like."""
    if spelling not in _known:  # without `functools`, which a hook script would have to import
        _known[spelling] = _parse(spelling)
    return _known[spelling]


def _parse(spelling: str) -> Model:
    words = "".join(one if one.isalnum() else " " for one in spelling.lower().removesuffix("[1m]")).split()
    if "claude" in words:
        words = words[len(words) - words[::-1].index("claude") :]
    numbers = [int(word) for word in _run_of_numbers(words)]
    family = next((word for word in words if word in FAMILIES), None)
    if not family and "claude" in spelling.lower() and numbers and words[0].isalpha():  # a family that is new
        family = words[0]
    if not (family and numbers and (family in words[:3] or "claude" in spelling.lower())):
        return Model(name=spelling, family=family)
    version, digits = (numbers[0], numbers[1] if len(numbers) > 1 else 0), "-".join(map(str, numbers))
    return Model(
        name=f"claude-{digits}-{family}" if version < (4, 0) else f"claude-{family}-{digits}",
        family=family,
        version=version,
    )


def canonical(spelling: str) -> str:
    return read(spelling).name


def _run_of_numbers(words: list[str]) -> list[str]:
    """The first one or two in a row. A date is too long to be one."""
    for index, word in enumerate(words[:3]):
        if word.isdecimal() and len(word) <= 2:
            return [word, *(one for one in words[index + 1 : index + 2] if one.isdecimal() and len(one) <= 2)]
    return []
