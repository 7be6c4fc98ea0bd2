import json

from hypothesis import given
from hypothesis import strategies as st

from agent_pacer.client import workflows

FIGURES = {"total": 1, "spent": 0, "limits": []}


def guarded(script, figures=FIGURES):
    return (workflows.guarded({"script": script}, figures, cwd=".", project=".") or {"script": script})["script"]


@given(st.text("{}'\"`/*\\ a\n"), st.text("{}'\"`/*\\ a\n"))
def test_the_guard_follows_meta_keeps_line_numbers_and_comes_out_whole(description, body):
    meta = f"export const meta = {{ // a }} brace\n description: {json.dumps(description)}, phases: [{{}}] }}"
    script = f"{meta}\n{body}"
    once = guarded(script)
    assert once.startswith(f"{meta};/* pacer */")
    assert once.count("\n") == script.count("\n")
    assert guarded(once) == once
    assert guarded(once, None) == script


def test_a_script_without_meta_is_left_for_the_client_to_refuse():
    assert guarded("return {") == "return {"
