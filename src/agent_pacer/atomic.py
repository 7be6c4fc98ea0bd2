import os
import stat
import tempfile
from pathlib import Path


def write(path: Path, content: bytes, *, mode: int | None = None) -> None:
    """A reader sees the old file or the new. A link stays a link, and a file keeps its permissions."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = mode or (stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o644)
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        os.chmod(draft, mode)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)
