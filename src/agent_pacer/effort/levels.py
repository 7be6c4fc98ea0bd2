"""The levels of effort, and what each model does with them."""

from agent_pacer.record import Record

LEVELS = ("low", "medium", "high", "xhigh", "max")
FAMILIES = ("haiku", "sonnet", "opus", "fable")  # cheapest first
ALIASES = {
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
    "fable": "claude-fable-5-2",
}


class Traits(Record):
    levels: tuple[str, ...]
    default: str | None
    reads_user_level: bool  # whether a user-scope `effortLevel` counts
    adaptive: bool  # whether it decides for itself how much to think


def rank(level: str) -> int:
    return LEVELS.index(level)


def canonical(model: str) -> str:
    """`claude-haiku-4-5` for any of its dated, Bedrock, Vertex and `[1m]` spellings."""
    return _parsed(model)[0]


def traits(model: str) -> Traits:
    """As Claude Code 2.1.358 treats the model."""
    _, family, version = _parsed(model)
    if (family, version) == ("opus", (4, 5)):
        return Traits(levels=LEVELS[:3], default="high", reads_user_level=True, adaptive=False)
    if version <= (4, 5) or "claude-3" in model:
        return Traits(levels=(), default=None, reads_user_level=False, adaptive=False)
    if version == (4, 6):
        return Traits(levels=(*LEVELS[:3], "max"), default="high", reads_user_level=True, adaptive=True)
    if version <= (5, 1):
        default = "xhigh" if version == (4, 7) else "high"
        return Traits(levels=LEVELS, default=default, reads_user_level=True, adaptive=True)
    return Traits(
        levels=LEVELS, default="medium" if version <= (5, 6) else "high", reads_user_level=False, adaptive=True
    )


def supported(level: str | None, model: str) -> str | None:
    """The highest level that the model has, up to `level`."""
    if level not in LEVELS:
        return None
    return next((own for own in reversed(traits(model).levels) if rank(own) <= rank(level)), None)


def _parsed(model: str) -> tuple[str, str, tuple[int, int]]:
    """Its plain name, family and version. An unknown model is taken for a new one."""
    import re  # here, as a subagent's every request imports this module

    found = re.search(r"claude-([a-z]+)-(\d+)(?:-(\d{1,2})(?!\d))?", model.lower())
    return (found[0], found[1], (int(found[2]), int(found[3] or 0))) if found else (model, "", (99, 0))
