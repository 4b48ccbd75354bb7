"""Audit a project from the bottom up: files, logs, frames, requests, tables, report. It changes nothing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from arcbench.analysis.selection import Selection, distinct, may_stay_unplayed
from arcbench.audit import provenance
from arcbench.audit.episodes import NO_GAME, Checked, Job, check_log
from arcbench.audit.lock import check_lock
from arcbench.audit.recompute import check_tables
from arcbench.config.plan import Planned
from arcbench.core.errors import ArcbenchError
from arcbench.core.words import count
from arcbench.environments.arc.catalog import GameInfo
from arcbench.exchange.findings import Audit, some
from arcbench.exchange.games import HOW_TO_GET, spread
from arcbench.exchange.recorded import Recorded, read_csv
from arcbench.exchange.runs import Stated
from arcbench.report.check import check_report

CANNOT_PROVE = [
    "who or what wrote the replies, and that a provider billed these tokens",
    "that logs were not forged whole: their hashes show edits, and anyone can recompute hashes",
    "that model-written code gave the logged results, since it is not run",
    "that no other run was made and left out",
]
BYTES_PER_ACTION = 50  # enough to order the replays


def audit_project(
    root: Path, games: Sequence[GameInfo], claim: Stated | None = None, cores: int | None = None
) -> Audit:
    project, audit = Recorded(root), Audit(cannot_prove=CANNOT_PROVE)
    outdated = why_outdated(project)
    check_lock(project, audit)
    episodes = without_unplayed(project, episodes_of(project, outdated), audit)
    present = [episode for episode in episodes if (project.root / episode.path).is_file()]
    if not present:
        text = "there is no log to check: `dvc pull` fetches the results, and `dvc repro` makes them"
        audit.add("not checkable", "no-logs", text, "results/episodes")
        return audit

    on_disk = {game.source_sha256: game for game in games}
    jobs = [Job(project.root / episode.path, episode.path, on_disk) for episode in present]
    results = spread(check_log, jobs, lambda job: job.path.stat().st_size // BYTES_PER_ACTION, cores)
    logs = list(zip(present, results, strict=True))
    for episode, checked in logs:
        audit.findings += checked.findings
        if checked.header:
            provenance.check_label(project, episode, checked.header.spec, audit)
    describe_depth(logs, len(episodes), audit)
    provenance.check_ledger(project, logs, audit)
    provenance.check_games(episodes, on_disk, audit)
    provenance.disclose_unreported(project, episodes, audit)

    if outdated:
        audit.add("not checkable", "outdated", f"{outdated}: run `dvc repro`", "results/tables")
        return audit
    for episode in episodes:
        if not (project.root / episode.path).is_file():
            text = f"the log of {episode.name} is missing; `dvc pull` fetches it, if it was ever recorded"
            audit.add("contradicted", "missing-log", text, episode.path)
    if len(present) < len(episodes) or not all(checked.header for checked in results):
        audit.checks["tables"] = "not recomputed, as a log is missing or damaged"
        return audit
    check_tables(project, audit)
    check_figures(project, audit)
    conclude(claim, audit)
    return audit


def why_outdated(project: Recorded) -> str:
    if project.manifest is None:
        return "there are no tables"
    if project.params_changed:
        return "params.yaml has changed since the tables were made"
    if any((project.root / path).exists() for path in project.manifest.not_played):
        return "episodes that the tables give as not played have logs now"
    unlisted = {listing.key for listing in project.listings} - set(project.listed.values())
    if unlisted and not any(row.get("key") in unlisted for row in read_csv(project.tables / "levels.csv")):
        return "results/external.jsonl lists episodes that are not in the tables yet"
    return ""


def episodes_of(project: Recorded, outdated: str) -> list[Planned]:
    try:
        selection = Selection(project)
    except ArcbenchError:
        if outdated and not any(project.results.glob("episodes/*")):
            return []  # a fresh clone with no games: what it lacks first is the results
        raise
    seconds = (selection.fallback_of(member) for member in selection.may_fall_back)
    first = (member.episode for member in [*selection.planned, *selection.external])
    return distinct([*first, *(episode for episode in seconds if episode.name in project.listed)])


def without_unplayed(project: Recorded, episodes: list[Planned], audit: Audit) -> list[Planned]:
    """The manifest's word is taken only for an episode that runs code, and that no table or ledger has as played."""
    stated = {Path(path).parent for path in project.manifest.not_played} if project.manifest else set()
    unplayed = {
        episode.path: "/".join(episode.name[:3])
        for episode in episodes
        if Path(episode.path).parent in stated and may_stay_unplayed(project, episode)
        if episode.name not in project.listed and not (project.root / episode.path).exists()
    }
    if unplayed:
        text = f"{count(len(unplayed), 'episode')} not played, for want of a sandbox, so the cell has no score"
        audit.add("caveat", "not-played", text, some(dict.fromkeys(unplayed.values())))
    return [episode for episode in episodes if episode.path not in unplayed]


def describe_depth(logs: list[tuple[Planned, Checked]], listed: int, audit: Audit) -> None:
    def depth(reasons: Iterable[str], done: str) -> str:
        times = Counter(reasons)
        made = f"{times.pop('', 0):,} of {count(len(logs), 'log')} {done}"
        return "; ".join([made, *(f"{number:,} not ({reason})" for reason, number in times.items())])

    results = [checked for _, checked in logs]
    actions = sum(checked.tally.actions for checked in results if not checked.no_frames)
    calls = sum(checked.tally.calls for checked in results if not checked.no_requests)
    audit.checks |= {
        "logs": f"{len(logs):,} of {listed:,} here, each checked against its key and its hash chain",
        "frames": depth((each.no_frames for each in results), f"replayed on the game, {count(actions, 'action')}"),
        "requests": depth((each.no_requests for each in results), f"rerun by the harness, {count(calls, 'request')}"),
    }
    if absent := [episode.name.game for episode, checked in logs if checked.no_frames == NO_GAME]:
        text = f"the frames of {some(absent)} are taken from the logs, not from the game ({HOW_TO_GET})"
        audit.add("caveat", "not-replayed", text)


def check_figures(project: Recorded, audit: Audit) -> None:
    if not any(project.reports.glob("report.*")):
        audit.add("caveat", "report", "there is no report to check", "reports")
        return
    checked = check_report(project.results, project.reports)
    rest = "and all else redrawn and compared" if checked.redrawn else "the rest was not redrawn"
    audit.checks["report"] = f"{count(checked.figures, 'figure')} compared with the tables; {rest}"
    for mismatch in checked.mismatches:
        audit.add("contradicted", "report", mismatch.problem, f"reports/{mismatch.file}, line {mismatch.line}")


def conclude(claim: Stated | None, audit: Audit) -> None:
    """A project has one score only if it has one cell, or a claim picks one."""
    scores = [row["rhae"] for row in audit.scores if row["rhae"] is not None]
    chosen = [score for score in scores if claim.agrees(score)] if claim else scores
    if claim and not chosen:
        audit.add("contradicted", "claim", f"the claim is {claim}, but no score in the tables is that")
    if chosen and (claim or len(audit.scores) == 1):
        audit.rhae, audit.rules = chosen[0], "today's rules"
