"""The file that `pacer policy init` writes. It sets nothing until a line is uncommented."""

TEXT = """\
# pacer's policy. Remove the # from the lines that you want; `pacer policy check` validates the result.

[turn]                  # one prompt, with every agent that it starts
# tokens = "500k"       # output tokens
# usd = 10
# time = "30min"
# agents = 50
# week = "10%"          # of a subscription's quota; also five_hour
# at_limit = "pause"    # hold the job and ask you, in place of stopping it

[day]                   # also [session] and [week]
# usd = 100

[agent."*"]             # each subagent; a table such as [agent.skeptic] refines this one
# tokens = "100k"
# repeats = 10          # identical calls with identical results
# max_effort = "high"
# models = ["haiku", "sonnet"]
"""
