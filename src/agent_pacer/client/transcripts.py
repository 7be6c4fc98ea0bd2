"""Reading transcripts: one JSON object a line, appended late and sometimes torn."""

import os
from collections.abc import Iterator

from agent_pacer import codec
from agent_pacer.client import responses
from agent_pacer.client.responses import Response
from agent_pacer.record import Json

MAX_LINE_BYTES = 64 * 1024 * 1024
_TAIL_BYTES = 256 * 1024
_NO_ROW: Json = {}


class Reader:
    """Yields the responses from `cursor` on. Afterwards `cursor` is where the next reading should begin."""

    def __init__(self, path: str, cursor: int = 0, *, is_lead: bool = False) -> None:
        """Old clients wrote subagents' rows in the lead's file. `is_lead` sets those aside in `nested`."""
        self._is_lead = is_lead
        self.nested: list[Json] = []
        self.error: str | None = None  # the API's, if the conversation ends in one
        self.path = path
        self.cursor = cursor
        self.skipped_lines = 0
        self._from_start = not cursor

    def __iter__(self) -> Iterator[Response]:
        last: Response | None = None
        followers: list[bytes] = []  # of `last`, which matter only if it stays a placeholder
        inherited = False
        for start, line in self._lines():
            # Searching backwards is the faster way through long tool results, and finds a row's usage sooner.
            row = self._row(line) if line.rfind(b'"output_tokens"') >= 0 else _NO_ROW
            if row and self._is_lead and (row.get("isSidechain") is True or row.get("type") == "progress"):
                self.nested.append(row)
            elif row and row.get("type") == "assistant":
                self.error = str(row.get("error") or "error") if row.get("isApiErrorMessage") else None
                try:  # a forked agent's file opens with a copy of the call that made it
                    response = last if inherited else responses.absorb(row, last, start)
                except AttributeError, KeyError, TypeError, ValueError, OverflowError:
                    self.skipped_lines += 1
                    continue
                if response and response is not last:
                    if last:
                        yield last if last.final else self._with_followers(last, followers)
                    else:
                        response.opening = self._from_start
                    last, followers = response, []
            elif inherited or not start:
                inherited = line.startswith(b'{"type":"fork-context-ref"')
            elif last and not last.final and not line.startswith(b'{"type":"api-request'):
                followers.append(line)
        if last and not last.final:  # more of it, or the next prompt's size, may be on the way
            self.cursor = 0 if last.opening else last.offset
        if last:
            yield last if last.final else self._with_followers(last, followers)

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        """Each with its offset. The cursor stays before a last line that is not yet whole."""
        with open(self.path, "rb", buffering=1 << 16) as file:
            if self.cursor and self.cursor > os.fstat(file.fileno()).st_size:  # the file was replaced
                self.cursor = 0
            start, self._from_start = file.seek(self.cursor), not self.cursor
            while line := file.readline(MAX_LINE_BYTES):
                if line[-1] == 10:
                    self.cursor = start + len(line)
                    yield start, line
                elif len(line) < MAX_LINE_BYTES:
                    yield start, line
                    return
                else:
                    self.skipped_lines += 1
                    while line and line[-1] != 10:
                        line = file.readline(MAX_LINE_BYTES)
                    self.cursor = file.tell()
                start = self.cursor

    def _with_followers(self, response: Response, lines: list[bytes]) -> Response:
        response.appended = sum(responses.added_characters(self._row(line)) for line in lines)
        return response

    def _row(self, line: bytes) -> Json:
        try:
            row = codec.loads(line)
        except ValueError, RecursionError:
            row = self._after_tear(line)
        return row if isinstance(row, dict) else {}

    def _after_tear(self, line: bytes) -> object:
        """After a crash, a whole row can follow half of one."""
        try:
            return codec.loads(line[line.rfind(b'{"parentUuid"') :])
        except ValueError, RecursionError:
            self.skipped_lines += line.endswith(b"\n") and not line.isspace()
            return None


def rows(path: str, holding: bytes = b"", start: int = 0, end: float = float("inf")) -> Iterator[Json]:
    """Those that begin between two offsets and hold those bytes."""
    reader = Reader(path, start)
    for offset, line in reader._lines():
        if offset >= end:
            return
        if holding in line:
            yield reader._row(line)


def line_start(path: str, within: int) -> int:
    """Where the first whole line begins, among the last `within` bytes."""
    with open(path, "rb") as file:
        if (size := file.seek(0, os.SEEK_END)) <= within:
            return 0
        file.seek(size - within)
        file.readline(within)
        return file.tell()


def latest(path: str | None) -> list[Response]:
    """The last few responses."""
    return list(Reader(path, line_start(path, _TAIL_BYTES))) if path and os.path.isfile(path) else []


def looks_like_one(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(16).removeprefix(b"\xef\xbb\xbf").lstrip()[:2] in (b'{"', b"")
