"""An installation as a list of files to write or remove, which can be shown before it is carried out."""

import difflib
import os
from dataclasses import dataclass
from pathlib import Path

from agent_pacer import atomic


@dataclass
class Change:
    path: Path
    content: bytes | None  # None removes the file
    executable: bool = False
    show_diff: bool = False

    @property
    def needed(self) -> bool:
        if self.content is None or not self.path.is_file():
            return self.content is not None or self.path.is_file()
        return self.path.read_bytes() != self.content or (self.executable and not os.access(self.path, os.X_OK))

    def describe(self) -> str:
        verb = "remove" if self.content is None else "update" if self.path.exists() else "create"
        if not self.show_diff:
            return f"{verb} {self.path}"
        before = self.path.read_bytes() if self.path.exists() else b""
        old, new = (content.decode("utf-8-sig").splitlines() for content in (before, self.content or b""))
        # No context lines, as settings can hold secrets.
        return "\n".join([f"{verb} {self.path}", *list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]])

    def apply(self) -> None:
        if self.content is None:
            self.path.unlink()
        else:
            atomic.write(self.path, self.content, mode=0o755 if self.executable else None)
