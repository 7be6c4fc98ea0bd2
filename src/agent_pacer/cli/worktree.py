import json
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import click

from agent_pacer import places, wording
from agent_pacer.errors import PacerError
from agent_pacer.record import Json
from agent_pacer.worktrees import commands, landing, pool, rescue, restoring, review, tidying, trash
from agent_pacer.worktrees.gate import LEFTOVERS, Gate
from agent_pacer.worktrees.records import Worktree, WorktreeStore
from agent_pacer.worktrees.trash import Entry, Trash
lazy from agent_pacer.policy import layers

_NAMED_FILES = 5
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_ENDINGS = {"stopped": "agent stopped", "failed": "agent failed"}
_VERIFICATIONS = {"passed": "passed verification", "failed": "failed verification", "unverified": "unverified"}


@click.group()
@click.pass_context
def worktree(ctx: click.Context) -> None:
    """Review, land, restore and tidy agents' work in this repository."""
    ctx.obj = WorktreeStore.serving(places.data_folder(), places.project_root("."))
    rescue.follow_move(ctx.obj[0], WorktreeStore.every(places.data_folder()))


@worktree.command("list")
@click.option("--all", "with_trash", is_flag=True, help="The trash too.")
@click.option("--json", "as_json", is_flag=True, help="For programs.")
@click.pass_obj
def list_(stores: list[WorktreeStore], with_trash: bool, as_json: bool) -> None:
    """List agents' worktrees and rescued work."""
    rows, spares = [row for store in stores for row in review.listing(store)], len(pool.spares(stores[0]))
    rows += review.trash_listing(stores[0]) if with_trash else []
    if as_json:
        click.echo(json.dumps({"worktrees": rows, "spares": spares}, indent=2))
        return
    for row in rows:
        age = f"{wording.duration(row['age_seconds'])} old"
        click.echo(f"{row['name']:<24} {row['state']:<8} {age:<13} {wording.plain(row['task'] or '')}".rstrip())
        for line in filter(None, _details(row)):
            click.echo(f"  {wording.plain(line, 400)}")
    if spares or not rows:
        nothing = "No agent has a worktree or rescued work here."
        click.echo(f"{wording.counted(spares, 'spare')} ready." if spares else nothing)


def _details(row: Json) -> Iterator[str | None]:
    if row["state"] == "trash":
        removed, expires = (time.strftime("%Y-%m-%d %H:%M", time.localtime(row[key])) for key in ("removed", "expires"))
        yield f"removed {removed}, as {row['reason']}; can be restored until {expires}"
        return
    facts = [_ENDINGS.get(row["ending"]), _VERIFICATIONS.get(row["verification"]), row.get("error")]
    if row["state"] == "rescued":
        held = [wording.counted(len(row["rescued_commits"]), "commit")] if row["rescued_commits"] else []
        if row["rescued_files"]:
            held += [wording.counted(row["rescued_files"], "file"), wording.size(row["rescued_bytes"])]
        facts.append(", ".join(held))
    elif stat := row.get("diffstat"):
        facts.append(row["summary"] or "nothing unmerged or uncommitted")
        if stat["files"]:
            facts.append(
                f"{wording.counted(stat['files'], 'file')} changed, +{stat['insertions']} -{stat['deletions']}"
            )
    yield "; ".join(filter(None, facts))
    if names := row.get("uncommitted"):
        yield f"uncommitted: {wording.some(names, _NAMED_FILES)}"
    yield row["path"]


@worktree.command()
@click.argument("name")
@click.pass_obj
def diff(stores: list[WorktreeStore], name: str) -> None:
    """Show all of NAME's work, committed or not."""
    text = (
        "\n".join(filter(None, review.diff(*_named(stores, name), *["--binary"] * (not sys.stdout.isatty()))))
        or f"# {name} holds no work."
    )
    if sys.stdout.isatty():  # what an agent wrote must not steer the terminal
        click.echo(_CONTROLS.sub("\ufffd", text.replace("\r\n", "\n")))
    else:
        click.echo(text.encode(errors="surrogateescape"))


@worktree.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("--force", is_flag=True, help="Also work whose agent was stopped, or that failed verification.")
@click.pass_obj
def land(stores: list[WorktreeStore], names: tuple[str, ...], force: bool) -> None:
    """Bring each NAME's commits and uncommitted edits into the current branch."""
    named, checkout = [_named(stores, name) for name in dict.fromkeys(names)], places.checkout(Path.cwd()) or Path.cwd()
    branch, left = landing.target_branch(checkout), []
    for store, found in named:
        gate = Gate(store)
        try:
            with store.lock(found.name):
                after = landing.land(store, gate, store.load(found.name) or found, checkout, force=force)
        except (PacerError, OSError) as error:
            left.append(found.name)
            click.echo(f"Did not land {found.name}: {str(error).rstrip('.')}.", err=True)
        else:
            click.echo("\n".join([f"Landed {found.name} on {branch}. {after}", *gate.complaints]))
    if left:
        raise PacerError(f"Left as it was: {' '.join(left)}")


@worktree.command()
@click.argument("name")
@click.option("--to", "target", type=click.Path(path_type=Path), help="A new or empty folder, if not where it was.")
@click.pass_obj
def restore(stores: list[WorktreeStore], name: str, target: Path | None) -> None:
    """Bring NAME back from the trash, or make a worktree of its rescued work."""
    entry, found = _in_trash(stores[0], name), _find(stores, name)
    leftovers = _in_trash(stores[0], name + LEFTOVERS)
    if entry := entry or (None if found else leftovers):
        target = (target or entry.worktree.folder).absolute()
        store = WorktreeStore.holding(places.data_folder(), entry.worktree.folder)
        with store.lock(entry.worktree.folder.name):
            others, lost = restoring.from_trash(store, entry.name, target), []
    else:
        store, record = _named(stores, name)
        target = (target or store.repository.worktrees / f"restored-{name}").absolute()
        with store.lock(name):
            others = restoring.from_rescue(store, record, target, build_output=leftovers)
        lost = [rescue.reference(record, one) for one in rescue.lost_commits(store, record)]
    click.echo(f"Restored {name} to {target}.")
    if lost:
        raise PacerError(f"This repository lacks {', '.join(lost)}. Fetch refs/pacer/* from where it was rescued.")
    for commit in others:
        click.echo(f"It also has commit {commit[:12]}, which is not checked out.")


@worktree.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.pass_obj
def drop(stores: list[WorktreeStore], names: tuple[str, ...]) -> None:
    """Move each NAME's worktree or rescued work to the trash."""
    refusals = []
    for store, found in [_named(stores, name) for name in dict.fromkeys(names)]:
        gate = Gate(store)
        with store.lock(found.name):
            reason = gate.drop(store.load(found.name) or found)
        if reason:
            refusals.append(f"{found.name} was not dropped: {reason}.")
        else:
            moved = f"Moved {found.name} to the trash. `pacer worktree restore {gate.last_entry}` undoes that."
            click.echo("\n".join([moved, *gate.complaints]))
    if refusals:
        raise PacerError("\n".join(refusals))


@worktree.command()
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@click.option("--empty-trash", is_flag=True, help="First delete all that is in the trash, for good.")
@click.pass_obj
def gc(stores: list[WorktreeStore], dry_run: bool, empty_trash: bool) -> None:
    """Move to the trash agents' worktrees and branches with nothing unmerged or uncommitted."""
    lines = [
        line
        for store in stores
        for line in tidying.collect(store, dry_run=dry_run, empty_trash=empty_trash and store is stores[0])
    ]
    click.echo("\n".join(wording.plain(line, 400) for line in dict.fromkeys(lines)) or "Nothing to tidy.")
    if any(line.startswith("removed") for line in lines):
        click.echo(f"`pacer worktree restore NAME` undoes a removal, for {trash.DAYS} days.")


@worktree.command()
@click.pass_obj
def allow(stores: list[WorktreeStore]) -> None:
    """Approve the project's setup and teardown commands, as they now read."""
    policy = layers.resolve(layers.load(stores[0].root)).worktree
    for store in stores:
        asked = commands.needing_approval(store, policy)
        commands.allow(store, asked)
    lines = [f"allowed {kind}: {json.dumps(command)}" for kind, texts in asked.items() for command in texts]
    click.echo("\n".join(lines) or "The project's policy has no worktree commands.")


def _find(stores: list[WorktreeStore], name: str) -> tuple[WorktreeStore, Worktree] | None:
    """Only what `list` shows."""
    for store in stores:
        for one in (one for one in tidying.known(store) if one.name == name and not one.recipe):
            if rescue.holds_anything(store, one) or store.repository.registration(one.folder):
                return store, one
    return None


def _in_trash(store: WorktreeStore, name: str) -> Entry | None:
    entries = Trash(store.repository).entries() if store.repository.exists else []
    return next((entry for entry in entries if entry.name == name), None)


def _named(stores: list[WorktreeStore], name: str) -> tuple[WorktreeStore, Worktree]:
    if found := _find(stores, name):
        return found
    if _in_trash(stores[0], name):
        raise PacerError(f"{name} is in the trash. `pacer worktree restore {name}` brings it back.")
    raise PacerError(f"Nothing is named {wording.plain(name)}. `pacer worktree list --all` shows what there is.")
