"""Large inputs, made from a seed."""

import json
import random
import shutil
import sqlite3
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from agent_pacer.ledger import database, spend
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Agent, Request, Session, Turn
from agent_pacer.policy import layers, rules

SESSION_REQUESTS = 200
_MODELS = ("claude-sonnet-5-6", "claude-haiku-5-5", "claude-opus-5-6")


def ledger(folder: Path, requests: int) -> Path:
    """Sessions of ten agents, spread over the last 30 days."""
    chance, sessions, now = random.Random(1), requests // SESSION_REQUESTS, time.time()
    around = {"settings": {}, "ultracode": False, "max_thinking_tokens": None}
    book = Ledger(str(folder))
    for number in range(sessions):
        at, id_ = (
            now - 600 - (sessions - 1 - number) * 29.9 * 86_400 / sessions,
            str(uuid.UUID(int=chance.getrandbits(128))),
        )
        with book:
            book.add(
                Session(
                    id=id_,
                    project="here",
                    transcript="",
                    client=0,
                    bridged=True,
                    started=at,
                    active=at,
                    ended=at + 300,
                    settled=True,
                )
            )
            turn = Turn(
                session=id_,
                started=at,
                steady=0,
                prompted=True,
                rules=rules.to_json(layers.resolve([])),
                directives={},
                surroundings=around,
                keywords=[],
            )
            book.add(turn)
            for index in range(10):
                _add_agent(book, turn, f"a{number}-{index}" if index else "main", chance)
    book.close()
    return folder


def _add_agent(book: Ledger, turn: Turn, id_: str, chance: random.Random) -> None:
    at = turn.started
    kind = {
        "type": chance.choice(("Explore", "Plan", "skeptic")),
        "model": chance.choice(_MODELS),
        "effort": chance.choice(("low", "high")),
    }
    agent = book.add(
        Agent(
            warned=[],
            id=id_,
            session=turn.session,
            turn=turn.serial,
            started=at,
            resumed=at,
            seen=at,
            ended=at + 300,
            delivered=True,
            **kind,
        )
    )
    for step in range(SESSION_REQUESTS // 10):
        counts = {"input_tokens": 5, "output_tokens": 300, "cache_read_tokens": 30_000, "cache_write_tokens": 900}
        where = {
            "session": turn.session,
            "agent": id_,
            "turn": turn.serial,
            "owner": agent.serial,
            "at": at + step,
            "day": spend.local_day(at),
        }
        spend.add(
            book,
            Request(
                key=f"{chance.getrandbits(128):032x}", usd=0.01, estimated=False, priced=True, **where, **kind, **counts
            ),
        )


def copy_ledger(source: Path, target: Path, project: str) -> None:
    shutil.copytree(source, target)
    connection = sqlite3.connect(target / database.FILE)
    with connection:
        for name in ("sessions", "hours"):
            connection.execute(f"UPDATE {name} SET project = ?", (project,))
    connection.close()


def transcript(size: int, chance: random.Random) -> bytes:
    """Responses of two rows each, with tool results of very unequal length between them."""
    lines, length, stamp = [], 0, datetime.fromtimestamp(time.time() - 86_400, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    while length < size:
        id_ = f"{chance.getrandbits(96):024x}"
        usage = {
            "input_tokens": 3,
            "cache_creation_input_tokens": 800,
            "cache_read_input_tokens": 30_000,
            "output_tokens": 200,
        }
        message = {
            "id": f"msg_{id_}",
            "role": "assistant",
            "model": _MODELS[0],
            "stop_reason": "tool_use",
            "usage": usage,
        }
        blocks = (
            {"type": "text", "text": "word " * 40},
            {"type": "tool_use", "id": f"toolu_{id_}", "name": "Read", "input": {"file_path": f"/src/{id_}.py"}},
        )
        rows = [
            {"type": "assistant", "requestId": f"req_{id_}", "message": message | {"content": [block]}}
            for block in blocks
        ]
        content = "a line of a file\n" * int(chance.lognormvariate(5, 1.2))
        result = {"tool_use_id": f"toolu_{id_}", "type": "tool_result", "content": content}
        rows.append({"type": "user", "message": {"role": "user", "content": [result]}})
        lines += [
            json.dumps({"parentUuid": id_, **row, "timestamp": stamp, "version": "2.1.358"}, separators=(",", ":"))
            + "\n"
            for row in rows
        ]
        length += sum(map(len, lines[-3:]))
    return "".join(lines).encode()
