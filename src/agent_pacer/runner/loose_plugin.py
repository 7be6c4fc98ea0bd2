"""A copy of the plugin that is registered nowhere, for a job to name to its clients."""

import os
import zlib
from pathlib import Path

from agent_pacer.install import plugin
lazy from agent_pacer import atomic


def folders(data_folder: Path) -> list[str]:
    """Each content has a folder of its own, so a job that is running keeps its copy."""
    runtime = plugin.runtime(managed=False, cure="Install agent-pacer again.")
    plugins = {"pacer": plugin.files(bridge=True) | {"hooks/runtime": runtime}}
    plugins[plugin.SCRIPTS_PLUGIN] = plugin.scripts_plugin()
    files = {f"{name}/{path}": content for name, own in plugins.items() for path, content in own.items()}
    home = data_folder / "plugins" / f"{zlib.crc32(b''.join(files.values())):08x}"
    if not all(os.path.exists(os.path.join(home, path)) for path in files):
        data_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _write(home, files)
    return [str(home / name) for name in plugins]


def _write(home: Path, files: dict[str, bytes]) -> None:
    for path, content in files.items():
        atomic.write(home / path, content, mode=0o755 if path.endswith(plugin.LAUNCHER) else None)
