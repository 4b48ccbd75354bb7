"""Whether each log is the episode that its row says it is, and what was played but is in no table."""

from collections.abc import Iterator, Sequence

from arcbench.audit.episodes import Checked
from arcbench.config.plan import Planned
from arcbench.core.spec import EpisodeSpec
from arcbench.core.words import count
from arcbench.environments.arc.catalog import GameInfo, public_games
from arcbench.exchange.findings import Audit, Level, some
from arcbench.exchange.recorded import Recorded
from arcbench.store.results import Results, is_bought


def identity(spec: EpisodeSpec) -> dict[str, object]:
    model, game = spec.model, spec.game
    return {
        "model": (model.api, model.model),
        "endpoint": model.endpoint,
        "options": model.options,
        "effort": spec.effort,
        "game": (game.id, game.source_sha256),
        "repeat": spec.repeat,
        "origin": spec.origin,
    }


def check_label(project: Recorded, episode: Planned, logged: EpisodeSpec, audit: Audit) -> None:
    played = episode.spec.origin == "played" and episode.name.model in project.plan.models
    meant = project.planned(episode.name).spec if played else episode.spec
    where = episode.path
    for name, (found, expected) in differences(identity(logged), identity(meant)):
        audit.add("contradicted", "label", f"its {name} is {found}, but {episode.name} stands for {expected}", where)
    if not played:
        if (logged.game, logged.harness.settings) != (meant.game, meant.harness.settings):
            audit.add("contradicted", "label", "results/external.jsonl gives it other baselines or settings", where)
        return
    if logged.key == meant.key:
        return
    # Only another release can explain another key.
    kept = episode.key in project.kept_keys
    if changed := [f"{name}: {found}" for name, (found, _) in differences(treatment(logged), treatment(meant))]:
        level: Level = "caveat" if kept else "contradicted" if project.same_code else "not checkable"
        audit.add(
            level, "label", f"played with settings that are not {episode.name.harness}'s ({some(changed)})", where
        )
    else:
        level = "caveat" if kept or not project.same_code else "contradicted"
        text = "played with a prompt, tools or revision other than this release's; `arcbench show` prints a log"
        audit.add(level, "other-release", text, "/".join(episode.name[:3]))


def treatment(spec: EpisodeSpec) -> dict[str, object]:
    return spec.harness.settings | {"level budgets": spec.game.level_budgets}


def differences(one: dict[str, object], other: dict[str, object]) -> Iterator[tuple[str, tuple[object, object]]]:
    for name in one | other:
        if one.get(name) != other.get(name):
            yield name, (one.get(name, "the default"), other.get(name, "the default"))


def check_ledger(project: Recorded, logs: Sequence[tuple[Planned, Checked]], audit: Audit) -> None:
    ledger, results, matched = project.ledger, Results(project), 0
    for episode, checked in logs:
        entries, tally = ledger.finished.get(episode.key, {}), checked.tally
        if entry := entries.get(checked.sha256):
            matched += 1
            listed = entry.calls, entry.input_tokens, entry.output_tokens
            if checked.header and listed != (logged := (tally.calls, tally.input_tokens, tally.output_tokens)):
                text = f"its calls, input and output tokens are {logged}, but the ledger has {listed}"
                audit.add("caveat" if tally.miscounted else "contradicted", "ledger", text, episode.path)
        elif entries:
            audit.add("contradicted", "ledger", "it is not the log that the ledger lists for its key", episode.path)
        elif is_bought(episode):
            audit.add("caveat", "ledger", "it was paid for, but the ledger does not list it", episode.path)
        beside = list((project.root / episode.path).parent.glob(f"{episode.key}*.parquet"))
        if (number := max(len(results.second_logs(episode.key)), len(beside))) > 1:
            first = next(iter(entries), None)
            which = "one of them" if first is None else "the first" if first == checked.sha256 else "a LATER one"
            audit.add("caveat", "several-logs", f"its key has {number} logs, and {which} counts", episode.path)
    bought = sum(is_bought(episode) for episode, _ in logs)
    audit.checks["ledger"] = f"{matched:,} of {count(bought, 'paid log')} listed" if bought else "no log was paid for"


def disclose_unreported(project: Recorded, episodes: Sequence[Planned], audit: Audit) -> None:
    keys, finished = {episode.key for episode in episodes}, project.ledger.finished
    paid = [next(iter(finished[key].values())) for key in finished if key not in keys]
    if paid:
        names = some(f"{each.model}/{each.effort}/{each.harness}/{each.game} ({each.key})" for each in paid)
        audit.add("caveat", "unreported", f"the ledger has {count(len(paid), 'paid episode')} in no table: {names}")
    folder = project.results / "episodes"
    spare = [path for path in sorted(folder.rglob("*.parquet")) if path.name.partition(".")[0] not in keys]
    if spare := [path for path in spare if path.name.partition(".")[0] not in finished]:
        names = some((path.relative_to(folder) for path in spare), 3)
        audit.add("caveat", "unreported", f"results/episodes has {count(len(spare), 'log')} in no table: {names}")


def check_games(episodes: Sequence[Planned], on_disk: dict[str, GameInfo], audit: Audit) -> None:
    """Scores stand on baselines, and a key does not always cover those."""
    for game in dict.fromkeys(episode.spec.game for episode in episodes):
        pinned, local = public_games().get(game.id), on_disk.get(game.source_sha256)
        if pinned and game.baselines != pinned.baselines:
            level: Level = "contradicted" if game.baseline_source == "human" else "caveat"
            audit.add(level, "baselines", f"its baselines are {game.baselines}, not ARC's {pinned.baselines}", game.id)
        elif pinned and game.source_sha256 not in ("", pinned.source_sha256):
            audit.add("caveat", "game", "its source is not the pinned public one", game.id)
        elif not pinned and local and game.baselines != local.baselines:
            audit.add(
                "caveat", "baselines", f"scored on {game.baselines}, but its baselines are {local.baselines}", game.id
            )
    cells: dict[str, set[str]] = {}
    for episode in episodes:
        cells.setdefault("/".join(episode.name[:3]), set()).add(episode.name.game)
    if short := [f"{cell} ({len(games)})" for cell, games in cells.items() if games < public_games().keys()]:
        audit.add("caveat", "partial-set", f"on fewer than the {len(public_games())} public games: {some(short)}")
    if any(episode.spec.offline for episode in episodes):
        audit.add("caveat", "offline", "the offline player is not a language model; its scores say nothing of one")
