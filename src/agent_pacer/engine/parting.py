"""The last delivery to a shared budget. The client gives a session's end too little time to wait for a server."""

import contextlib

import psutil

from agent_pacer.engine.core import Engine
from agent_pacer.engine.usage import shared
from agent_pacer.ledger import session_cache
from agent_pacer.ledger.ledger import Ledger

_EXIT_SECONDS = 5


def deliver(data_folder: str, session: str, client: int) -> None:
    with contextlib.suppress(psutil.Error, ValueError):
        psutil.Process(client).wait(_EXIT_SECONDS)
    engine, ledger, cache = Engine(), Ledger(data_folder), session_cache.recall(session)
    engine.settle_all(ledger)
    for name, url in (cache and cache.shared) or ():
        shared.synchronise(ledger, engine.clock, name, url, afresh=True)


in_background = {"deliver": deliver}
