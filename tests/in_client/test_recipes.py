"""The three skills' scripts, against scripted models. Nothing here says how good a real model's answers are."""

import dataclasses
import json
import re

import pytest

from agent_pacer.rehearsal.script import Reply, search
from tests.models import bash

FINDING = {"location": "billing.py:2", "claim": "No rounding."}
CONFIRMED = {"verdict": "confirmed", "evidence": "billing.py:2"}
FAILS = Reply(error=400)


def answer(value, output=100):
    return Reply([("StructuredOutput", value)], output=output)


def recipe(play, prompt, models, policy=None):
    """`models` maps words in an agent's task to its script. Returns the workflow's result and the stage."""

    def script(request):
        opening = json.dumps(request.body["messages"][0])
        if path := re.search(r"`scriptPath`: `([^`]+)`", opening):
            return Reply([("Workflow", {"scriptPath": path[1], "args": "the subject"})] if request.step == 0 else [])
        words = next(words for words in models if words in opening)
        calls.append(words)
        return models[words](request) if callable(models[words]) else models[words]

    calls = []
    stage = play(script, policy)
    stage.calls = calls
    stage.run_ = stage.claude(prompt)
    result = re.search(r"<result>(.*)</result>", stage.api.requests[-1].news, re.S)
    assert result, stage.api.requests[-1].news
    return json.loads(result[1]), stage


def endless_findings(output):
    numbers = iter(range(1000))
    return lambda _: answer({"findings": [FINDING | {"location": f"billing.py:{next(numbers)}"}]}, output)


def test_only_the_person_can_invoke_a_recipe(play):
    stage = play()
    stage.claude()
    assert not re.search("pacer:(audit|migrate|sweep)", json.dumps(stage.api.requests[0].body))


def test_audit_ends_after_two_dry_rounds_and_tells_finders_what_is_known(play):
    models = {"Look for faults": answer({"findings": [FINDING]}), "Try to refute": answer(CONFIRMED)}
    result, stage = recipe(play, "/pacer:audit billing", models)
    assert result == {"gaps": [], "confirmed": [FINDING | CONFIRMED], "unverified": [], "refuted": []}
    assert stage.calls == ["Look for faults"] * 9 + ["Try to refute"]
    assert "billing.py:2: No rounding." in stage.api.requests[-3].news
    assert stage.api.requests[-2].effort == "xhigh"


def test_audit_checks_its_findings_before_pacer_winds_down(play):
    models = {"Look for faults": endless_findings(2000), "Try to refute": answer(CONFIRMED, 500)}
    result, stage = recipe(play, "/pacer:audit +30k billing", models)
    assert "The budget ended the search" in result["gaps"][0]
    assert len(result["confirmed"]) == stage.calls.count("Look for faults")
    assert stage.run_.result == "done"


def with_prompts(script, tokens):
    usage = {"cache_creation_input_tokens": tokens}
    return lambda request: dataclasses.replace(script(request) if callable(script) else script, usage=usage)


def test_audit_paces_dollars_by_what_was_really_spent(play):
    models = {
        "Look for faults": with_prompts(endless_findings(500), 12_000),
        "Try to refute": with_prompts(answer(CONFIRMED, 500), 30_000),
    }
    result, stage = recipe(play, "/pacer:audit +$5 billing", models)
    assert (len(result["confirmed"]), result["unverified"]) == (30, [])
    assert stage.run_.outcome["total_cost_usd"] <= 5


def test_migrate_starts_no_more_than_its_dollars_can_verify(play):
    files = answer({"files": [f"f{index}.py" for index in range(12)]})
    models = {
        "List every": files,
        "Make this": with_prompts(changer(), 40_000),
        "Verify the": with_prompts(PASSED, 60_000),
    }
    result, stage = recipe(play, "/pacer:migrate +$3 rename", models)
    assert {change["status"] for change in result["changes"]} == {"verified"}
    assert (len(result["changes"]) >= 5, "no room to change" in result["gaps"][0]) == (True, True)
    assert stage.run_.outcome["total_cost_usd"] <= 3


def test_audit_says_what_the_budget_left_unverified(play):
    models = {"Look for faults": endless_findings(1000), "Try to refute": answer(CONFIRMED, 3000)}
    result, stage = recipe(play, "/pacer:audit +30k billing", models)
    assert result["confirmed"]
    assert "no room" in result["unverified"][0]["evidence"]
    assert "no room to check" in result["gaps"][-1]
    assert stage.api.output_tokens <= 30_000


@pytest.mark.parametrize("skeptic", [FAILS, Reply([search()], text="Verdict: confirmed", output=1000)])
def test_a_failed_or_stopped_skeptic_leaves_its_claim_unverified(play, skeptic):
    models = {"untrusted input": FAILS, "Look for faults": answer({"findings": [FINDING]}), "Try to refute": skeptic}
    result, _ = recipe(play, "/pacer:audit billing", models, '[agent.skeptic]\ntokens = "3k"')
    assert (result["confirmed"], len(result["unverified"])) == ([], 1)
    assert "untrusted input" in result["gaps"][0]


def changer(output=100):
    def script(request):
        if request.step == 0:
            return Reply([bash("echo changed > billing.py"), bash("git commit -am change"), bash("pwd")])
        worktree = re.search(r"/[\w./-]+/worktrees/[\w-]+", json.dumps(request.body["messages"]))[0]
        return answer({"changed": True, "summary": "done", "worktree": worktree, "branch": "b"}, output)

    return script


PASSED = answer({"passed": True, "evidence": "tests pass"})


def test_migrate_changes_each_site_in_a_worktree_and_says_where(play):
    models = {
        "List every file": answer({"files": ["a.py", "b.py"]}),
        "Make this change": changer(),
        "Verify the": PASSED,
    }
    result, stage = recipe(play, "/pacer:migrate rename", models)
    assert [change["status"] for change in result["changes"]] == ["verified"] * 2
    for change in result["changes"]:
        assert (stage.repo / change["worktree"] / "billing.py").read_text() == "changed\n"
        assert f"kept at {change['worktree']}" in stage.api.requests[-1].news
    assert "charge" in (stage.repo / "billing.py").read_text()


def test_migrate_ends_with_the_command_that_lands_what_passed(play):
    models = {
        "List every file": answer({"files": ["a.py", "b.py"]}),
        "Make this change": changer(),
        "Verify the change to a.py": answer({"passed": False, "evidence": "a test fails"}),
        "Verify the": PASSED,
    }
    result, stage = recipe(play, "/pacer:migrate rename", models)
    listed = json.loads(stage.pacer("worktree", "list", "--json"))["worktrees"]
    names = {(one["verification"], one["ending"]): one["name"] for one in listed}
    assert result["land"] == f"pacer worktree land {names['passed', 'finished']}"
    assert "failed verification" in stage.try_pacer("worktree", "land", names["failed", "finished"]).stderr
    stage.pacer(*result["land"].split()[1:])
    assert (stage.repo / "billing.py").read_text() == "changed\n"


def test_migrate_with_no_sites_changes_nothing(play):
    assert recipe(play, "/pacer:migrate rename", {"List every": answer({"files": []})})[0] == {
        "gaps": [],
        "changes": [],
    }


def test_migrate_names_what_it_left_unchanged_or_unverified(play):
    files = [f"f{index}.py" for index in range(9)]
    models = {"List every": answer({"files": files}), "Make this": changer(3000), "Verify the change to f0": FAILS}
    result, stage = recipe(play, "/pacer:migrate +20k rename", models | {"Verify the": PASSED})
    assert "f8.py" in result["gaps"][0], result
    assert result["gaps"][1:] == ["f0.py: unverified"]
    assert stage.api.output_tokens <= 20_000


def test_sweep_follows_its_critic_until_nothing_is_missing(play):
    verdicts = iter([{"missing": ["the tests"]}, {"missing": []}])
    models = {
        "Answer this question": answer({"answer": "In billing.py."}),
        "What is missing": lambda _: answer(next(verdicts)),
        "Search by history": FAILS,
        "Search ": answer({"notes": ["billing.py:1"]}),
    }
    result, stage = recipe(play, "/pacer:sweep where", models)
    assert result["answer"] == "In billing.py."
    assert ["by history" in gap for gap in result["gaps"]] == [True]
    assert stage.calls.count("Search ") == 4
    assert stage.api.requests[-2].effort == "high"


def test_sweep_writes_before_pacer_winds_down_and_says_what_it_left(play):
    leads = iter(range(1000))
    models = {
        "Answer this question": answer({"answer": "Partly."}, 3000),
        "What is missing": lambda _: answer({"missing": [f"lead {next(leads)}" for _ in range(4)]}),
        "Search ": answer({"notes": []}, 1500),
    }
    result, stage = recipe(play, "/pacer:sweep +30k where", models)
    assert result["answer"] == "Partly."
    assert "Not searched" in result["gaps"][0]
    assert stage.run_.result == "done"
