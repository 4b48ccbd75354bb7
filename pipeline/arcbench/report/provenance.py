"""From every figure back to its episodes, and what the whole was made from."""

from collections.abc import Iterator
from importlib.metadata import version
from io import StringIO

from ruamel.yaml import YAML

from arcbench.core.words import count
from arcbench.report import phrases
from arcbench.report.data import Panel, Tables
from arcbench.report.document import Block, Fold, Link, Listing, Paragraph, Section, Span, Table, Text, joined
from arcbench.report.figures import Row
from arcbench.viewer import link

MOST_LISTED = 3_000  # beyond this the lists would be most of the page
METHOD = {
    "Score": "Each episode is scored alone. Repeats are averaged within a game, then games are averaged.",
    "Intervals": "The game is the unit, so repeats steady each game's value but never count as more games. An "
    "interval is Student's t over games, widened on the side to which the values are skewed; differences and ratios "
    "are paired by game. It says how far the result might move on other games like these. It needs three games, runs "
    "somewhat narrow with fewer than ten, and is not adjusted for the number of comparisons.",
    "Headline": "The sentence for a study compares its second harness, or the top of a ladder, with its first, at the "
    "highest effort that both have completed. The scores play no part in that choice.",
    "Treatment": "Verified means that the logs of both sides show earlier reasoning being kept or discarded as the "
    "harness says, with no call left in doubt.",
}


def method() -> Section:
    return Section(
        "method",
        "Method",
        [Paragraph((Span("strong", f"{name}."), " ", text)) for name, text in METHOD.items()],
        "columns",
    )


def episodes(tables: Tables) -> Section:
    listed = len(tables.episodes) <= MOST_LISTED
    note = "Each key opens its replay. " if listed else "There are too many to list here. "
    where = (
        Span("code", "members.csv"),
        " gives the keys behind every score; the logs are in ",
        Span("code", "results/episodes"),
    )
    folds = [fold(panel, cell, listed) for panel in tables.panels for cell in panel.cells]
    return Section("episodes", "Episodes", [Paragraph((note, where, "."), "note"), *folds])


def fold(panel: Panel, cell: tuple[str, str], listed: bool) -> Fold:
    def line(episode: Row, remark: str = "") -> list[Text]:
        return [
            (episode["game"], Span("aside", remark) if remark else ""),
            Link(link(episode["key"]), Span("code", episode["key"])),
            episode["outcome"].replace("_", " "),
            *map(episode.show, ("repeat", "levels_completed", "actions", "rhae")),
            *(phrases.spent(episode, column) for column in ("output_tokens", "usd")),
        ]

    rows = []
    for game in panel.games if listed else ():
        for member, episode in zip(panel.members[*cell, game], panel.episodes(*cell, game), strict=True):
            rows.append(line(episode, episode["source"]))
            if member["fallback_key"]:
                rows.append(line(panel.tables.by_key[(member["fallback_key"],)], "second run of a best of two"))
    header = ["game", "key", "outcome", "repeat", "levels", "actions", "RHAE", "output tokens", phrases.dollars(panel)]
    summary = phrases.caption(panel, phrases.coverage(panel.scores[cell]))
    content = Table(summary, header, rows, "lllr") if rows else Paragraph(summary)
    return Fold(panel.anchor(*cell), f"{panel.title} · {cell[1]} · {cell[0]}", [content])


def libraries() -> str:
    """Those whose version could change a byte of the report."""
    return ", ".join(f"{name} {version(name)}" for name in ("altair", "vl-convert-python", "jinja2", "ruamel.yaml"))


def provenance(tables: Tables) -> Section:
    manifest = tables.manifest
    day = tables.params.get("prices", {}).get("as_of")
    facts: list[list[Text]] = [
        ["code", (f"arcbench {manifest['arcbench']}, hash ", Span("code", manifest["code_hash"]))],
        ["drawn with", libraries()],
        ["inputs", ("fingerprint ", Span("code", manifest["fingerprint"]), " of the code, params and episode keys")],
        ["prices", f"as of {day}, from genai-prices {manifest['genai_prices']}" if day else "no price date is set"],
        [
            "to check",
            (Span("code", "arcbench audit"), " replays the logs and recomputes every figure, with no API key"),
        ],
    ]
    games: list[list[Text]] = [
        [
            name,
            game["version"],
            " ".join(map(str, game["baselines"])),
            game["baseline_source"],
            Span("code", game["source_sha256"]) if game["source_sha256"] else "not known",
        ]
        for name, game in manifest["games"].items()
    ]
    header = ["game", "version", "baseline actions per level", "baselines from", "SHA-256 of the source"]
    blocks = [
        Table("", ["what", "made from"], facts, "l"),
        Fold("games", "Games and their hashes", [Table("", header, games, "l")]),
        Fold("params", "Parameters", [Listing(as_yaml(tables.params), "yaml")]),
        Fold("harnesses", "Harness settings in full", [Listing(as_yaml(manifest["harnesses"]), "yaml")]),
        *disclosures(tables),
    ]
    return Section("provenance", "Provenance", blocks)


def disclosures(tables: Tables) -> Iterator[Block]:
    def line(key: str, what: Text) -> list[Text]:
        episode = tables.by_key.get((key,))
        name = "/".join(episode[part] for part in ("model", "effort", "harness", "game")) if episode else ""
        return [Span("code", key), name, what]

    rows = [
        line(key, (count(len(hashes), "log"), ": ", joined((Span("code", each[:16]) for each in hashes), ", ")))
        for key, hashes in tables.manifest["keys_with_several_logs"].items()
    ]
    rows += [line(key, "kept from before an upgrade") for key in tables.manifest["kept_from_before_an_upgrade"]]
    if rows:
        yield Section("disclosures", "Disclosures", [Table("", ["key", "episode", "what"], rows, "l")])


def as_yaml(value: object) -> str:
    yaml, text = YAML(typ="safe"), StringIO()
    yaml.dump(value, text)
    return text.getvalue()
