import functools
import os
import subprocess

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.register_profile("fuzz", deadline=None, database=None, max_examples=5_000)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees or touches the home of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "ANTHROPIC", "PACER", "XDG_", "GIT_", "MAX_THINKING")):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@functools.cache
def _has_reftable():
    return "--ref-format" in subprocess.run(["git", "init", "-h"], capture_output=True, text=True).stdout


@pytest.fixture(params=["files", pytest.param("reftable", marks=pytest.mark.slow)])
def ref_format(request, home, monkeypatch):
    """Each repository that the test makes stores its refs in this way."""
    if request.param == "reftable" and not _has_reftable():
        pytest.skip("this git has no reftable format, which came in 2.45")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", request.param)
