"""Following one window of a subscription through a turn, from readings that may move in whole points."""

from agent_pacer.events import Reading
from agent_pacer.record import Record

_SAME_RESET_SECONDS = 120
_MOST_DOUBT = 4.0
_USUAL_REQUEST_USD = 0.03


class Window(Record):
    """Dollars here are the turn's own running total."""

    used: float
    resets: float
    step: float = 1  # the finest change that the readings are known to show
    rate: float | None = None  # points for a dollar, once two changes have been seen
    points: float | None = None  # how far it has risen in this turn; None until the turn's first reading
    read_at: float = 0  # dollars at the latest reading
    changed_at: float = 0  # and at the latest change
    head_start: float = 0  # of `points`: the fraction of a step that had gone before the turn
    unpriced: float = 0  # dollars before the first reading, if there was no rate for them
    has_reset: bool = False
    seen: float = 0  # when it was last read
    anchor: list[float] | None = None  # points and dollars at the first change

    def take(self, reading: Reading, usd: float, in_flight: int = 0) -> None:
        """A reading may already hold the requests `in_flight`, whose dollars are not yet known."""
        is_new = reading.resets > self.resets + _SAME_RESET_SECONDS
        if self.points is None:  # what others drew since the last turn is not this one's
            self.points, self.changed_at, self.unpriced = usd * (self.rate or 0), usd, 0 if self.rate else usd
        elif reading.resets < self.resets - _SAME_RESET_SECONDS or not (is_new or reading.used >= self.used):
            # A slow response, with an older reading. The later one holds its dollars already.
            self.changed_at, self.read_at = self.changed_at + usd - self.read_at, usd
            return
        elif is_new:  # the old window's last fraction was never shown
            self.points += self.unseen(self.read_at) + reading.used
            self.changed_at, self.anchor, self.has_reset = usd, None, True
        elif reading.used > self.used:
            self.points += reading.used - self.used
            self.changed_at, self.anchor = usd, self.anchor or [self.points, usd]
            if usd > self.anchor[1]:
                self.rate = (self.points - self.anchor[0]) / (usd - self.anchor[1])
                dollars = usd - self.unpriced + in_flight * _USUAL_REQUEST_USD
                self.rate = min(self.rate, (self.points + self.step) / dollars)
            if self.rate and not self.has_reset:
                lowest = -self.step - self.rate * self.unpriced
                self.head_start = min(self.step, max(lowest, self.anchor[0] - self.rate * self.anchor[1]))
            elif not self.has_reset:  # some of it had, or a limit of one point would leave no room for reports
                self.head_start = 0.1 * self.step
        self.used, self.resets, self.read_at = reading.used, reading.resets, usd
        self.step = 0.1 if reading.used % 1 else self.step

    def per_dollar(self) -> float:
        """Until it is known, a low guess, so that no job is wound down on a guess."""
        return self.rate or self.step / 2 / (self.read_at + 1)

    def doubt(self) -> float:
        """How many times dearer than that the requests in flight may turn out."""
        highest = ((self.points or 0) + self.step) / max(self.read_at, 0.01)
        return 1.0 if self.rate else min(_MOST_DOUBT, max(1.0, highest / self.per_dollar()))

    def unseen(self, usd: float) -> float:
        """The points that have been spent, and that no reading shows yet."""
        rate = self.per_dollar()
        return min(0.9 * self.step, rate * (self.read_at - self.changed_at)) + rate * max(0.0, usd - self.read_at)

    def of_turn(self, usd: float) -> float:
        return max(0.0, (self.points or 0) - self.head_start) + self.unseen(usd)

    def of_account(self, usd: float, now: float) -> float:
        return (self.used if now < self.resets else 0) + self.unseen(usd)

    def for_next_turn(self, *, unbroken: bool = False) -> Window:
        """`unbroken`, what is drawn between the two counts as the next one's."""
        points = 0 if unbroken else None
        return Window(used=self.used, resets=self.resets, step=self.step, rate=self.rate, seen=self.seen, points=points)

    def runs_out(self, elapsed: float, now: float) -> float | None:
        """When, at the turn's rate so far, if that is before the reset."""
        if not (self.points and self.anchor and self.rate):
            return None
        at = now + max(0.0, 100 - self.used) * elapsed / self.points
        return at if at < self.resets else None
