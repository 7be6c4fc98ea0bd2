"""Running work under the ledger's lock, without ever waiting or importing there.

Other clients' requests wait for that lock. So work that comes upon something slow is rolled back, the slow
thing is done with the ledger unlocked, and the work is begun again.
"""

import _thread
import sys
lazy from collections.abc import Callable

from agent_pacer.ledger.store import Store


class _NotYet(BaseException):
    """Not an `Exception`, so that nothing between the work and `run` swallows it."""


class Attempt:
    """What has been done for one piece of work. While that runs, this is also the first of the import finders."""

    def __init__(self) -> None:
        self._done: set[str] = set()
        self._thread = _thread.get_ident()

    def unlocked(self, topic: str, action: Callable[[], object]) -> None:
        """Returns once the action has been done, which is once for each topic."""
        if topic not in self._done:
            self._done.add(topic)
            raise _NotYet(action)

    def find_spec(self, name: str, *_: object) -> None:
        if _thread.get_ident() == self._thread:
            self.unlocked(f"import {name}", lambda: _import(name))


def run[Result](store: Store, work: Callable[[Attempt], Result]) -> Result:
    attempt = Attempt()
    while True:
        try:
            with store:
                sys.meta_path = [attempt, *sys.meta_path]  # a new list, as another thread may be reading the old one
                try:
                    return work(attempt)
                finally:
                    sys.meta_path = [finder for finder in sys.meta_path if finder is not attempt]
        except _NotYet as slow:
            action = slow.args[0]
        action()


def _import(name: str) -> None:
    try:  # noqa: SIM105
        __import__(name)
    except ImportError:  # the work meets it again, and may expect it
        pass
