"""How this copy of pacer was installed, so that a message can give the command that mends it."""

import json
import shlex
import sys
from importlib import metadata
from pathlib import Path

PACKAGE = "agent-pacer"


def command(*extras: str) -> str:
    """Installs it again from where it came, with the extras that it has and these."""
    environment, python = Path(sys.executable).parents[1], shlex.quote(sys.executable)
    wanted = sorted({*extras, *(extra for extra, name in _EXTRAS.items() if _distribution(name))})
    source = _requirement(f"[{','.join(wanted)}]" if wanted else "")
    if (environment / "uv-receipt.toml").exists() or is_temporary():
        return f"uv tool install --force --reinstall {source}"
    if (environment / "pipx_metadata.json").exists():
        return f"pipx install --force {source}"
    if (own := _distribution(PACKAGE)) and (own.read_text("INSTALLER") or "").strip() == "uv":
        return f"uv pip install --python {python} --reinstall {source}"
    if (environment / "pyvenv.cfg").exists():
        return f"{python} -m pip install --force-reinstall {source}"
    return f"pipx install --force --python {python} {source}"  # a system's own Python may refuse pip


def is_temporary() -> bool:
    """Whether it lies in a cache that may be pruned, as under `uvx` and `pipx run`."""
    return any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.executable).parents[1].parents)


_EXTRAS = {"shared": "redis", "demo": "claude-agent-sdk"}


def _requirement(extras: str) -> str:
    own = _distribution(PACKAGE)
    origin = json.loads((own and own.read_text("direct_url.json")) or "{}")
    if not origin:
        return shlex.quote(PACKAGE + extras if own else f".{extras}")
    url, control = origin["url"], origin.get("vcs_info")
    if control:
        revision = control.get("requested_revision")
        url = f"{control['vcs']}+{url}" + (f"@{revision}" if revision else "")
    if origin.get("dir_info", {}).get("editable"):
        return f"--editable {shlex.quote(f'{Path(__file__).parents[2]}{extras}')}"
    return shlex.quote(f"{PACKAGE}{extras} @ {url}")


def _distribution(name: str) -> metadata.Distribution | None:
    return next(iter(metadata.distributions(name=name)), None)
