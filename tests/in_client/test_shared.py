"""One budget across machines, against a real server."""

import json
import shutil
import socket
import subprocess
import threading

import pytest
import redis

from agent_pacer.errors import PacerError
from agent_pacer.ledger import shared
from agent_pacer.rehearsal.script import Reply
from tests.in_client.test_doctor import doctor
from tests.models import stubborn
from tests.namespaces import deploy
from tests.scenes import eventually, finish

PASSWORD = "hunter2-secret"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder):
        self.port = free_port()
        self.folder, self.url = folder, f"redis://:{PASSWORD}@127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url)

    def start(self, *more):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD, "--save", "", *more]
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
    eventually(lambda: server.total() == spent, 20)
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
    eventually(lambda: server.total() == 4 * 20_000, 20)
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
    stored = b"".join(path.read_bytes() for path in second.data.rglob("*") if path.is_file())
    assert PASSWORD.encode() not in stored
    assert PASSWORD.encode().hex().encode() not in stored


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


@pytest.mark.parametrize("fault", ["password", "run scripts", "cluster", "knows no total"])
def test_a_budget_that_cannot_be_counted_refuses_the_prompt_with_the_cause(bridge, server, fault):
    stage = bridge()
    stage.user_policy(server.policy(9_000).replace(PASSWORD, "wrong" if fault == "password" else PASSWORD))
    if fault == "run scripts":
        server.client.execute_command("ACL SETUSER default -eval")
    elif fault != "password":
        server.kill()
    if fault == "cluster":
        server.start("--cluster-enabled", "yes", "--cluster-port", str(free_port()))
    assert fault in stage.claude().result
    assert (stage.api.requests, stage.try_pacer("report", "--fail-if-stopped").returncode) == ([], 3)


def test_a_name_that_does_not_resolve_in_time_is_an_outage(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: released.wait() and [])
    with pytest.raises(PacerError) as failure:
        shared.exchange("redis://budget.invalid", "ci", "one", {"2027-01-01": {"tokens": 1, "usd": 0}})
    released.set()
    assert failure.type is shared.Outage


def test_the_user_s_budget_binds_beside_the_organisation_s(bridge, server):
    stage = bridge(stubborn())
    deploy(stage, stage.write(stage.root / "managed/pacer.toml", server.policy(90_000).replace('"ci"', '"all"')).parent)
    stage.user_policy(server.policy(5_000))
    stage.claude()
    assert stage.api.output_tokens == 5_000
    eventually(lambda: server.total() == 10_000, 20)
    assert doctor(stage).stdout.count("has used 5k output tokens") == 2


def test_the_address_can_come_from_a_variable_that_no_project_sets(bridge, server):
    stage = bridge()
    stage.user_policy('[shared]\nname = "ci"\nday = { tokens = 9000 }')
    assert "or set PACER_SHARED_URL" in stage.claude().result
    assert stage.claude(env={"PACER_SHARED_URL": server.url}).result == "done"
    eventually(lambda: server.total() == 100, 20)
    stage.write(".claude/settings.json", json.dumps({"env": {"PACER_SHARED_URL": server.url}}))
    assert "which a project may not" in stage.claude().result
