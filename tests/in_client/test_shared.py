"""One budget across machines, against a real server."""

import shutil
import socket
import subprocess

import pytest
import redis

from agent_pacer.ledger import shared
from agent_pacer.rehearsal.script import Reply
from tests.models import stubborn
from tests.scenes import eventually, finish

PASSWORD = "hunter2-secret"


class Server:
    def __init__(self, folder):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.folder, self.url = folder, f"redis://:{PASSWORD}@127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD, "--save", ""]
        self.process = subprocess.Popen(["redis-server", *options], cwd=self.folder, stdout=subprocess.DEVNULL)
        eventually(self._listens)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def policy(self, tokens):
        return f'[shared]\nurl = "{self.url}"\nname = "ci"\nday = {{ tokens = {tokens} }}'

    def total(self):
        return sum(int(self.client.hget(key, "tokens")) for key in self.client.scan_iter())

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def server(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    started = Server(tmp_path)
    started.start()
    yield started
    started.kill()


def fleet(play, server, script, limit, size=4):
    stages = [play(script) for _ in range(size)]
    for stage in stages:
        stage.user_policy(server.policy(limit))
    return stages


def test_four_machines_share_one_limit(play, server):
    stages = fleet(play, server, stubborn(delay=0.1), 40_000)
    for client in [stage.launch() for stage in stages]:
        finish(client)
    spent = sum(stage.api.output_tokens for stage in stages)
    assert 36_000 <= spent <= 40_000 + 1_000 * (3 if stages[0].bridged else 6)
    assert server.total() == spent
    assert all(value.isdigit() for key in server.client.scan_iter() for value in server.client.hvals(key))


def test_work_goes_on_while_the_server_is_down_and_is_delivered_once(play, server):
    stages = fleet(play, server, stubborn(most=19, delay=0.3), 500_000)
    clients = [stage.launch() for stage in stages]
    eventually(lambda: all(len(stage.api.requests) >= 3 for stage in stages))
    server.kill()
    before = [len(stage.api.requests) for stage in stages]
    eventually(lambda: all(len(stage.api.requests) >= count + 2 for stage, count in zip(stages, before, strict=True)))
    server.start()
    outputs = [client.communicate(timeout=120)[0] for client in clients]
    assert server.total() == 4 * 20_000
    assert all(output.count("is unreachable") == 1 and PASSWORD not in output for output in outputs)


def test_the_last_known_total_and_local_spend_still_bind(play, server):
    def killing(request):
        if request.step == 1:
            server.kill()
        return stubborn()(request)

    first, second = fleet(play, server, lambda _: Reply(output=14_000), 20_000, size=2)
    first.claude()
    second.api.script = killing
    second.claude()
    assert 5_000 <= second.api.output_tokens <= 6_000
    assert PASSWORD not in second.pacer("policy", "show") + second.pacer("report", "--json")
    assert PASSWORD.encode() not in b"".join(path.read_bytes() for path in second.data.iterdir())


def test_a_request_costs_one_round_trip(play, server):
    (stage,) = fleet(play, server, stubborn(most=29), 500_000, size=1)
    stage.claude()
    once_a_turn = 4  # the prompt, the two events that end the lead, and the exit
    assert 30 <= server.client.info("commandstats")["cmdstat_eval"]["calls"] <= 30 + once_a_turn


def test_a_repeated_or_late_report_counts_once(server):
    for tokens in (5, 9, 9, 5):
        shared.exchange(server.url, "ci", "one", {"2027-01-01": {"tokens": tokens, "usd": 0.25}})
    seen = shared.exchange(server.url, "ci", "two", {"2027-01-01": {"tokens": 1, "usd": 0}})
    assert seen == {"2027-01-01": {"tokens": 9, "usd": 0.25}}
