"""The published record: each study's claims beside what its own figures come to. See docs/auditing.md."""

import csv
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.environments.arc.catalog import public_games
from arcbench.exchange.findings import some
from arcbench.exchange.runs import Stated
from arcbench.exchange.scoring import Sheet, mean_over_games, score

RECORD = Path(__file__).parent / "record"
DECIMALS = 10


class Fallback(msgspec.Struct, forbid_unknown_fields=True):
    """Play a game again with the second claim's model if the first scored below this, and keep the better."""

    first: str
    second: str
    below: float


class Claim(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    id: str
    model: str
    effort: str = ""
    harness: str
    game_set: Literal["public", "public-10", "semi-private"] = "public"
    claimed: str  # as printed: its last digit says how close a match must be
    source: str
    second_hand: bool
    caveat: str = ""
    best_of_two: bool = False
    preset: str = ""  # only where a run of that preset on the public games is comparable
    axis: str = ""
    setting: str = ""
    actions: int | None = None
    tokens_per_game: int | None = None
    output_tokens_per_game: int | None = None
    usd: int | None = None
    # The figures behind the claim, by game: at most one kind of them.
    level_actions: dict[str, tuple[int, ...]] = {}
    levels_cleared: dict[str, int] = {}  # of the games that were not won
    level_scores: dict[str, tuple[float, ...]] = {}
    game_scores: dict[str, float] = {}
    fallback: Fallback | None = None
    same_as: str = ""


class Study(msgspec.Struct, forbid_unknown_fields=True):
    study: str
    claims: list[Claim]


class Rescored(NamedTuple):
    basis: str
    games: dict[str, float]
    within_budget: float | None = None


def studies() -> list[Study]:
    return [read_study(path) for path in sorted(RECORD.glob("*.toml"))]


def read_study(path: Path) -> Study:
    try:
        study = msgspec.toml.decode(path.read_bytes(), type=Study)
    except msgspec.DecodeError as error:
        raise ArcbenchError(f"{path}: {error}.") from None
    for claim in study.claims:
        games = claim.level_actions or claim.level_scores or claim.game_scores
        if games and (odd := sorted(games.keys() ^ public_games().keys())):
            raise ArcbenchError(f"{path}: {claim.id} must list the 25 public games. Missing or unknown: {some(odd)}.")
    return study


def rows() -> list[dict[str, Any]]:
    claims = [(study.study, claim) for study in studies() for claim in study.claims]
    rescored: dict[str, Rescored] = {}
    for _, claim in claims:
        named = {claim.fallback.first, claim.fallback.second} if claim.fallback else {claim.same_as} - {""}
        if unknown := named - rescored.keys():
            raise ArcbenchError(f"The claim {claim.id} refers to {min(unknown)}, which is not an earlier claim.")
        rescored[claim.id] = rescore(claim, rescored)
    return [row(study, claim, rescored[claim.id]) for study, claim in claims]


def rescore(claim: Claim, earlier: dict[str, Rescored]) -> Rescored:
    if claim.same_as:
        return earlier[claim.same_as]
    if rule := claim.fallback:
        first, second = earlier[rule.first].games, earlier[rule.second].games
        kept = {game: value if value >= rule.below else max(value, second[game]) for game, value in first.items()}
        return Rescored("game scores", kept)
    if claim.level_actions:
        sheets = {
            game: Sheet(public_games()[game].baselines, actions, claim.levels_cleared.get(game, len(actions)))
            for game, actions in claim.level_actions.items()
        }
        within_budget = {game: each.within_budget for game, each in zip(sheets, score([*sheets.values()]), strict=True)}
        return Rescored("level actions", game_scores(sheets), total(within_budget))
    if claim.level_scores:
        given = claim.level_scores
        sheets = {game: Sheet(public_games()[game].baselines, level_scores=given[game]) for game in given}
        return Rescored("level scores", game_scores(sheets))
    return Rescored("game scores" if claim.game_scores else "", claim.game_scores)


def game_scores(sheets: dict[str, Sheet]) -> dict[str, float]:
    return {game: scored.game for game, scored in zip(sheets, score(list(sheets.values())), strict=True)}


def total(games: dict[str, float]) -> float:
    return round(mean_over_games(games.items()), DECIMALS)


def row(study: str, claim: Claim, rescored: Rescored) -> dict[str, Any]:
    recomputed = total(rescored.games) if rescored.games else None
    caveats = [claim.caveat] if claim.caveat else []
    if recomputed is None:
        status = "not checkable"
        caveats.insert(0, "only the total is on record")
    else:
        if rescored.basis != "level actions":
            caveats.insert(0, f"re-aggregated from published {rescored.basis}")
        status = "reproduced under a caveat" if caveats else "reproduced"
        status = status if Stated.of(claim.claimed).agrees(recomputed) else "not reproduced"

    def fields(names: str) -> dict[str, Any]:
        return {name: getattr(claim, name) for name in names.split()}

    return {
        "id": claim.id,
        "study": study,
        **fields("model effort harness game_set claimed"),
        "recomputed": recomputed,
        "status": status,
        "basis": rescored.basis,
        "caveat": "; ".join(caveats),
        **fields("source second_hand best_of_two same_as"),
        "model_id": claim.model if claim.preset else "",
        **fields("preset axis setting"),
        "actions": claim.actions or sum(map(sum, claim.level_actions.values())) or None,
        **fields("tokens_per_game output_tokens_per_game usd"),
        "within_official_budget": rescored.within_budget,
    }


def write_table(path: Path) -> list[dict[str, Any]]:
    table = rows()
    with files.replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(table[0])
        for each in table:
            writer.writerow(str(value).lower() if isinstance(value, bool) else value for value in each.values())
    return table
