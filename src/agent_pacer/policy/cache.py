"""Policy files as they were last validated, as loading pydantic would double what pacer adds to a launch."""

import contextlib
import os
import zlib
from pathlib import Path

from agent_pacer import __version__, codec
from agent_pacer.record import Json
lazy from agent_pacer import atomic
lazy from agent_pacer.policy import files

_LARGEST_BYTES = 16 * 1024
_SECRET = {"shared", "notify"}  # tables that may hold a password, so that their file is never copied


def read(path: Path, layer: str, data_folder: str | None) -> Json:
    """As `files.read`. With no folder, nothing is kept."""
    entry = Path(data_folder or "", "policies", f"{zlib.crc32(os.fsencode(path)):08x}.json")
    key = _key(path, layer) if data_folder else None
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        if key and (kept := codec.loads(entry.read_bytes()))["key"] == key:
            return dict(kept["settings"])
    settings = files.read(path, layer)
    with contextlib.suppress(OSError):
        # The key is compared again, as the file may have been edited meanwhile.
        if key and _SECRET.isdisjoint(settings) and key == _key(path, layer):
            entry.parents[1].mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write(entry, codec.dumps({"key": key, "settings": settings}), mode=0o600)
    return settings


def _key(path: Path, layer: str) -> str | None:
    try:
        is_small = path.is_file() and path.stat().st_size <= _LARGEST_BYTES
        return f"{__version__} {layer} {path.read_bytes().hex()}" if is_small else None
    except OSError:
        return None
