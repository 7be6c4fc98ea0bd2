import json
from pathlib import Path

import click

from agent_pacer import places, wording
from agent_pacer.errors import PacerError
from agent_pacer.policy import layers
from agent_pacer.worktrees import commands, pool, rescue, tidying
from agent_pacer.worktrees.records import Shelf, Worktree


@click.group()
@click.pass_context
def worktree(ctx: click.Context) -> None:
    """Find, restore and tidy agents' work in this repository."""
    ctx.obj = Shelf.serving(places.data_folder(), places.project_root("."))
    rescue.follow_move(ctx.obj[0], Shelf.every(places.data_folder()))


@worktree.command("list")
@click.option("--json", "as_json", is_flag=True, help="For programs.")
@click.pass_obj
def list_(shelves: list[Shelf], as_json: bool) -> None:
    """List live, kept and rescued worktrees."""
    rows, spares = [row for shelf in shelves for row in tidying.listing(shelf)], len(pool.spares(shelves[0]))
    if as_json:
        click.echo(json.dumps({"worktrees": rows, "spares": spares}, indent=2))
        return
    for row in rows:
        held = [wording.counted(len(row["rescued_commits"]), "commit")] if row["rescued_commits"] else []
        if row["rescued_files"]:
            held += [wording.counted(row["rescued_files"], "file"), wording.size(row["rescued_bytes"])]
        age = f"{wording.duration(row['age_seconds'])} old"
        click.echo(f"{row['name']:<24} {row['state']:<8} {age:<13} {', '.join(held)}".rstrip())
        if row["path"]:
            click.echo(f"  {wording.plain(row['path'], 400)}")
    if spares or not rows:
        click.echo(
            f"{wording.counted(spares, 'spare')} ready." if spares else "No agent has a worktree or rescued work here."
        )


@worktree.command()
@click.argument("name")
@click.option("--to", "target", required=True, type=click.Path(path_type=Path), help="A new or empty folder.")
@click.pass_obj
def restore(shelves: list[Shelf], name: str, target: Path) -> None:
    """Bring NAME's work back, as a worktree of your own."""
    shelf = _holding(shelves, name)
    with shelf.lock(name):
        found = _named(shelf, name)
        commit = rescue.restore(shelf, found, target)
    click.echo(f"Restored {name} to {target}, at commit {commit[:12]}.")
    lost = rescue.lost_commits(shelf, found)
    for other in (one for one in found.commits if one not in (commit, *lost)):
        click.echo(f"It also has {rescue.reference(found, other)}.")
    if lost:
        missing = ", ".join(rescue.reference(found, one) for one in lost)
        raise PacerError(f"This repository lacks {missing}. Fetch refs/pacer/* from the one where it was rescued.")


@worktree.command()
@click.argument("name")
@click.pass_obj
def drop(shelves: list[Shelf], name: str) -> None:
    """Delete NAME's rescued work, for good."""
    shelf = _holding(shelves, name)
    with shelf.lock(name):
        rescue.drop(shelf, _named(shelf, name))
    click.echo(f"Deleted what was rescued from {name}.")


@worktree.command()
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@click.pass_obj
def gc(shelves: list[Shelf], dry_run: bool) -> None:
    """Remove agents' worktrees and branches that hold no work."""
    lines = dict.fromkeys(line for shelf in shelves for line in tidying.collect(shelf, dry_run=dry_run))
    click.echo("\n".join(wording.plain(line, 400) for line in lines) or "Nothing to tidy.")


@worktree.command()
@click.pass_obj
def allow(shelves: list[Shelf]) -> None:
    """Approve the project's setup and teardown commands, as they now read."""
    policy = layers.resolve(layers.load(shelves[0].repository.root)).worktree
    for shelf in shelves:
        asked = commands.needing_approval(shelf, policy)
        commands.allow(shelf, asked)
    lines = [f"allowed {kind}: {json.dumps(command)}" for kind, texts in asked.items() for command in texts]
    click.echo("\n".join(lines) or "The project's policy has no worktree commands.")


def _holding(shelves: list[Shelf], name: str) -> Shelf:
    return next((shelf for shelf in shelves if any(one.name == name for one in tidying.known(shelf))), shelves[0])


def _named(shelf: Shelf, name: str) -> Worktree:
    found = next((one for one in tidying.known(shelf) if one.name == name), None)
    if found is None:
        raise PacerError(
            f"There is no worktree or rescued work named {name}. `pacer worktree list` shows what there is."
        )
    return found
