"""The levels of effort, and what each model does with them."""

from agent_pacer.effort import models
from agent_pacer.record import Record

LEVELS = ("low", "medium", "high", "xhigh", "max")


class Traits(Record):
    levels: tuple[str, ...]
    default: str | None
    reads_user_level: bool  # whether a user-scope `effortLevel` counts
    adaptive: bool = True  # whether it decides for itself how much to think
    max_output: int = 32_000  # the `max_tokens` that the client sends


def rank(level: str) -> int:
    return LEVELS.index(level)


def traits(spelling: str) -> Traits:
    """As Claude Code 2.1.361 treats the model. One that it does not know is taken for a new one."""
    model = models.read(spelling)
    version = model.version or (99, 0)
    if (model.family, version) == ("opus", (4, 5)):
        return Traits(levels=LEVELS[:3], default="high", reads_user_level=True, adaptive=False)
    if version <= (4, 5):
        return Traits(levels=(), default=None, reads_user_level=False, adaptive=False)
    most = 32_000 if version > (5, 6) or (model.family, version) == ("sonnet", (4, 6)) else 64_000
    if version == (4, 6):
        return Traits(levels=(*LEVELS[:3], "max"), default="high", reads_user_level=True, max_output=most)
    if version <= (5, 1):
        default = "xhigh" if version == (4, 7) else "high"
        return Traits(levels=LEVELS, default=default, reads_user_level=True, max_output=most)
    if version <= (5, 6):
        return Traits(levels=LEVELS, default="medium", reads_user_level=False, max_output=128_000)
    return Traits(levels=LEVELS, default="high", reads_user_level=False, max_output=most)


def supported(level: str | None, model: str) -> str | None:
    """The highest level that the model has, up to `level`."""
    if level not in LEVELS:
        return None
    return next((own for own in reversed(traits(model).levels) if rank(own) <= rank(level)), None)
