"""Reading 500 MB of transcripts."""

import contextlib
import json
import random
import sys
import time
from functools import partial
from pathlib import Path

import psutil

from agent_pacer.rehearsal.script import Reply, Request
from agent_pacer.rehearsal.stage import Stage
from benchmarks import inputs
from benchmarks.bench import Bench, table, timed

SIZE = 500_000_000


def _generate(folder: Path) -> None:
    chance = random.Random(1)
    for number in range(250):
        (folder / f"session-{number}.jsonl").write_bytes(inputs.transcript(SIZE // 250, chance))


def _record(folder: Path) -> None:
    """What the real client writes of a session that reads files of very unequal length."""

    def script(request: Request) -> Reply:
        lines = min(1_500, 1 + int(chance.lognormvariate(4.5, 1.2)))
        path = stage.write(f"{request.step}.txt", "a line of a file\n" * lines)
        return Reply([("Read", {"file_path": str(path)})] if request.step < 150 else [], text="word " * 40)

    chance = random.Random(1)
    with Stage(script) as stage:
        stage.claude(timeout=600)
        _multiply(stage.home / ".claude/projects", folder)


def _multiply(source: Path, folder: Path) -> None:
    """Each copy gets ids of its own, or it would count once."""
    files = {path.relative_to(source): path.read_bytes() for path in source.rglob("*.jsonl")}
    for copy in range(SIZE // sum(map(len, files.values()))):
        for name, content in files.items():
            target = folder / Path(name.parts[0], f"{copy}-{name.parts[1]}", *name.parts[2:])
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content.replace(b'"msg_', b'"msg_%d' % copy).replace(b'"req_', b'"req_%d' % copy))


def _peak_megabytes(stage: Stage, command: list) -> float:
    """Of the process and its children together, with shared pages counted once."""
    peak = 0
    with stage.start(["sh", "-c", '"$@" > /dev/null', "-", *command]) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(one.memory_full_info().pss for one in psutil.Process(process.pid).children(True)))
            time.sleep(0.02)
    return peak / 1e6


def run(bench: Bench) -> None:
    makers = {"written by the client": _record, "generated": _generate}
    if bench.transcripts:
        makers["the recording"] = partial(_multiply, bench.transcripts)
    rows = []
    for name, make in makers.items():
        with Stage() as stage:
            folder = stage.home / ".claude/projects/one"
            folder.mkdir(parents=True)
            make(folder)
            readers = {
                "pacer": [sys.executable, "-m", "agent_pacer", "report", "--transcripts", folder, "--by=day", "--json"]
            }
            if bench.ccusage:
                readers["ccusage"] = [bench.ccusage, "claude", "daily", "--json", "--offline"]
            seconds = bench.medians(
                {reader: partial(timed, partial(stage.run, *command)) for reader, command in readers.items()}
            )
            for reader, command in readers.items():
                output = json.loads(stage.run(*command).stdout)
                tokens = sum(
                    day.get("output_tokens") or day["outputTokens"] for day in output.get("groups") or output["daily"]
                )
                ratio, peak = seconds[reader] / seconds.get("ccusage", seconds[reader]), _peak_megabytes(stage, command)
                rows.append((name, reader, f"{seconds[reader]:.2f}", f"{ratio:.2f}", f"{peak:.0f}", f"{tokens:,}"))
    table(["Transcripts", "Reader", "Seconds", "Ratio", "Peak MB", "Output tokens found"], rows)
