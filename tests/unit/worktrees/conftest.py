import time

import pytest

from tests.unit.worktrees.project import Project


@pytest.fixture
def project(ref_format, tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def days(monkeypatch):
    """Lets that many more pass."""

    def let_pass(count):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + count * 86_400)

    return let_pass
