"""Private mount namespaces, in which /etc and disks can be changed without touching the machine."""

import shutil
import subprocess

import pytest

_UNSHARE = ["unshare", "--map-root-user", "--mount"]


def mounting(commands):
    """A wrapper that runs `commands` in a namespace of its own, and then the wrapped program."""
    if not shutil.which("unshare") or subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this machine gives no private mount namespace")
    return [shutil.which("unshare"), *_UNSHARE[1:], "sh", "-ec", f'{commands}\nexec "$@"', "-"]


def deploy(stage, folder):
    """From now on, the stage's programs find `folder` at /etc/claude-code."""
    layer = stage.root / "etc"
    (layer / "claude-code").mkdir(parents=True, exist_ok=True)
    stage.wrapper = mounting(
        f"mount -t overlay -o lowerdir={layer}:/etc none /etc\nmount --bind {folder} /etc/claude-code"
    )
