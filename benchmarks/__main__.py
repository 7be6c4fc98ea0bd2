import tempfile
from pathlib import Path

import click

from benchmarks import accuracy, ceiling, commands, driver, history, memory, quota, requests, worktrees
from benchmarks.bench import Bench

PARTS = {
    "requests": requests.per_request,
    "installs": requests.installs,
    "crowds": requests.crowds,
    "growth": requests.growth,
    "start": requests.session_start,
    "commands": commands.run,
    "driver": driver.run,
    "memory": memory.run,
    "history": history.run,
    "worktrees": worktrees.run,
    "list": worktrees.listing,
    "ceiling": ceiling.in_driver,
    "ceiling-in-client": ceiling.in_client,
    "quota": quota.run,
    "estimates": accuracy.estimates,
    "effort": accuracy.effort,
}
EXISTING = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--peer", type=EXISTING, help="The folder of another plugin, to time beside pacer.")
@click.option("--ccusage", type=EXISTING, help="ccusage's executable, for `history`.")
@click.option("--transcripts", type=EXISTING, help="Real transcripts, for `estimates`, and for `history` to multiply.")
@click.option("--effort-cases", type=EXISTING, help="A file of observed levels, for `effort`.")
@click.option("--seed", default=1000, show_default=True, help="The first, for `ceiling` and `quota`.")
@click.option("--rounds", default=5, show_default=True)
def main(parts: tuple[str, ...], **options) -> None:
    """Run the PARTS, or all of them, and print Markdown tables."""
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), **options)
        for name in parts or PARTS:
            print(f"\n## {name}\n", flush=True)
            PARTS[name](bench)


main()
