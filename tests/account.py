"""A subscription, whose true draw the API keeps."""

import math
import time
from dataclasses import replace

DOLLARS_A_MILLION = {"output_tokens": 10, "cache_read_input_tokens": 0.2, "cache_creation_input_tokens": 2.5}


class Account:
    """Charges each of a script's replies to both windows, and shows them in steps."""

    def __init__(self, script, *, per_dollar, used=20.6, step=1, resets_after=math.inf, now=time.time):
        self.script, self.per_dollar, self.step, self.resets_after = script, per_dollar, step, resets_after
        self.used, self.drawn, self.resets, self.now = used, 0, now() + 3 * 3600, now

    def __call__(self, request):
        reply = self.script(request)
        counts = reply.counts | {"output_tokens": min(reply.output, request.max_tokens)}
        points = self.per_dollar * sum(counts.get(name, 0) * price for name, price in DOLLARS_A_MILLION.items()) / 1e6
        if self.drawn > self.resets_after or self.now() > self.resets:
            self.used, self.resets, self.resets_after = 0, self.resets + 5 * 3600, math.inf
        self.used, self.drawn = self.used + points, self.drawn + points
        headers = {"status": "allowed"}
        for window in ("5h", "7d"):
            shown = self.used // self.step * self.step / 100
            headers |= {f"{window}-utilization": f"{shown:.3f}", f"{window}-reset": str(int(self.resets))}
        return replace(reply, headers={f"anthropic-ratelimit-unified-{key}": one for key, one in headers.items()})


def subscribed(stage):
    del stage.env["ANTHROPIC_API_KEY"]
    stage.env["CLAUDE_CODE_OAUTH_TOKEN"] = "made-up-token-for-the-scripted-api"
    stage.env["CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY"] = "16"
    return stage
