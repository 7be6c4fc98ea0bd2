"""Noticing an agent that gets nowhere, from a digest of each batch of tool calls and their results."""

from agent_pacer.record import Record

REPEATS = 4  # of the same batch, or the same cycle of batches, that make a loop
FAILURES = 8  # batches in a row, which need not be alike
LONGEST_CYCLE = 5


class Run(Record):
    cause: str  # "repeats" or "failures"
    length: int  # its batches, without the first go
    repeats: int
    is_new: bool


class Trail:
    """It is kept as text, which is all that the other agents' rows then cost to load."""

    def __init__(self, stored: str = "") -> None:
        numbers = list(map(int, stored.split())) or [0] * (1 + LONGEST_CYCLE)
        self._failures = numbers[0]
        # For each length of cycle, how many batches in a row were the same as the one that far back.
        self._streaks, self._recent = numbers[1 : 1 + LONGEST_CYCLE], numbers[1 + LONGEST_CYCLE :]

    def __str__(self) -> str:
        return " ".join(map(str, (self._failures, *self._streaks, *self._recent)))

    @property
    def repeats(self) -> int:
        return self._best()[0]

    def add(self, digest: int | None, failed: bool) -> Run | None:
        """`digest` is None for a batch that waits, after which the same call may well say something new."""
        before, earlier = self._cause(), self._recent + [None] * LONGEST_CYCLE
        same = (digest is not None and digest == one for one in earlier)
        self._streaks = [streak + 1 if is_same else 0 for streak, is_same in zip(self._streaks, same, strict=False)]
        self._recent = [] if digest is None else [digest, *self._recent[: LONGEST_CYCLE - 1]]
        self._failures = self._failures + 1 if failed and digest is not None else 0
        if not (cause := self._cause()):
            return None
        repeats, length = self._best() if cause == "repeats" else (self._failures, self._failures - 1)
        return Run(cause=cause, length=length, repeats=repeats, is_new=cause != before)

    def _best(self) -> tuple[int, int]:
        return max((1 + streak // cycle, streak) for cycle, streak in enumerate(self._streaks, 1))

    def _cause(self) -> str | None:
        return "repeats" if self.repeats >= REPEATS else "failures" if self._failures >= FAILURES else None
