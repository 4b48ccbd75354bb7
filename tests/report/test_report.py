"""What the report says when the numbers need a caveat."""

import re
import shutil

import msgspec
import pytest

from arcbench.config.plan import Name, Planned
from arcbench.report.check import check_report
from arcbench.report.figures import spell
from arcbench.store.ledger import Upgraded
from arcbench.store.listings import enlist
from arcbench.store.project import Project
from kit import run, study, table, write_params
from report_kit import PAID, arcbench, fill, markdown, write_episode

PAIR, GAMES = ["official", "preserved"], ["door", "lamp", "sled"]


def reported(root):
    arcbench(root, "report")
    return markdown(root).replace("**", "")


def test_a_partial_report_states_its_coverage_and_scores_no_incomplete_cell(tmp_path):
    project = write_params(tmp_path, studies={"s": study(PAIR, GAMES, ["low", "high"])})
    arcbench(tmp_path, "report", "--partial")
    assert "0 of the studies' 12 episodes" in markdown(tmp_path, "reports/partial")

    fill(project, skip=lambda name: name[1:4] == ("high", "preserved", "sled"))
    assert "arcbench report --partial" in arcbench(tmp_path, "report", ok=False)
    arcbench(tmp_path, "report", "--partial")
    text = markdown(tmp_path, "reports/partial")
    assert "11 of the studies' 12 episodes" in text
    assert "At low effort, **preserved** scores" in text
    assert re.search(r"^\| preserved \| \[\*\*[\d.]+\*\*\].* \| incomplete \(2 of 3 episodes\) \|$", text, re.MULTILINE)
    assert not (tmp_path / "reports" / "report.html").exists()
    assert not (tmp_path / "results" / "tables").exists()

    fill(project)
    assert "At high effort" in reported(tmp_path)
    assert not (tmp_path / "reports" / "partial").exists()


def test_a_project_with_no_study_still_shows_the_published_record(tmp_path):
    write_params(tmp_path)
    assert "## The published record" in reported(tmp_path)


def test_changed_params_are_never_reported_from_old_tables(tmp_path):
    fill(write_params(tmp_path, studies={"old": study(PAIR)}))
    reported(tmp_path)
    write_params(tmp_path, studies={"new": study(PAIR[:1])})
    assert re.search(r"## new\n.*official scores [\d.]+ RHAE \(too few games", reported(tmp_path), re.DOTALL)
    assert not list((tmp_path / "reports" / "charts").glob("old*"))


def test_a_zero_baseline_and_too_few_games_are_said_in_place_of_a_ratio(tmp_path):
    project = write_params(tmp_path, studies={"zero": study(PAIR, GAMES), "few": study(PAIR, GAMES[:2])})
    for episode in project.studies["zero"]:
        write_episode(project, episode, [] if episode.name.harness == "official" else [9], output=0)
    zero, few = reported(tmp_path).split("## The published record")[0].split(" in detail")[1:]
    assert "| 3 / 0 / 0 | baseline is zero | baseline is zero |" in zero
    assert "(too few games for an interval) | 2 / 0 / 0 | too few games |" in few
    assert not re.search(r"\b(nan|inf|None)\b", zero + few)


def test_lower_bounds_and_unverified_treatment_are_marked(tmp_path):
    project = write_params(tmp_path, PAID, studies={"s": study(PAIR)})
    official, preserved = project.studies["s"]
    write_episode(project, official, [4])
    write_episode(project, preserved, [4, 4], metered=False, treatment="unverified")
    text, (_, cost) = reported(tmp_path), table(tmp_path, "costs")
    assert f"≥\N{NO-BREAK SPACE}\\{spell('usd', float(cost['usd']))}" in text
    assert re.search(r"with about [\d.]+. the output tokens and about [\d.]+. the dollars\.", text)
    assert "[Treatment](#method) unverified" in text
    assert "does not itemise its compaction" in text
    assert "language model" not in text
    assert "notional" not in text
    assert "Lower bounds: preserved, low" in (tmp_path / "reports" / "charts" / "s~rhae-usd.svg").read_text()


def test_best_of_two_stands_beside_the_single_run_with_its_whole_cost(tmp_path):
    project = write_params(tmp_path, studies={"s": study(["schema"], fallback={"effort": "high"})})
    write_episode(project, project.studies["s"][0], [4], output=100)
    second = project.episode(Name("m", "high", "schema", "lamp"))
    write_episode(project, second, [4, 4, 4, 6], output=1000, metered=False)
    text = reported(tmp_path)
    assert "schema scores 10.0 RHAE" in text
    assert re.search(r"\| schema, best of two \| \[100\.0\]\S+ \(best of two\) \|", text)
    assert re.search(r"\| schema \| low \| 10\.0 \| 200 \| \S+ \| m/high \| 1 \| 100\.0 \| ≥.3,200 \|", text)
    assert re.search(rf"second run of a best of two\) \| \[`{second.key}`\]", text)


def test_imported_runs_are_marked_and_their_unknown_cost_is_not_zero(tmp_path):
    write_params(tmp_path)
    for harness, effort, actions in (("theirs", "low", 8), ("other", "low", 4), ("other", "max", 5)):
        (tmp_path / "run.csv").write_text(f"game,level,actions,completed\nls20,1,{actions + 30},true\n")
        options = ["--model", "x", "--harness", harness, "--effort", effort, "--own-set"]
        arcbench(tmp_path, "import", "run.csv", *options)
    text = reported(tmp_path)
    assert "imported: not played by arcbench" in text
    assert "1 of the 25 public games" in text
    assert "no ratio of dollars (unknown)" in text
    assert "settings of an imported run are not known" in text
    assert "$0" not in text.split("## The published record")[0]
    assert check_report(tmp_path / "results", tmp_path / "reports")[1:] == (True, [])


def test_episodes_that_an_outside_agent_drove_are_marked(tmp_path):
    project = write_params(tmp_path, PAID)
    ours = project.episode(Name("m", "low", "vista", "lamp"))
    spec = msgspec.structs.replace(ours.spec, origin="external")
    episode = Planned(ours.name._replace(model="agent"), spec, spec.key)
    write_episode(project, episode, [4])
    enlist(project, "outside", episode, ("lamp", "door"))
    text = reported(tmp_path)
    assert "driven by an outside agent" in text
    assert "vista has no score: it has 1 of 2 episodes." in text


def test_second_logs_and_kept_episodes_are_disclosed(tmp_path):
    project = write_params(tmp_path, PAID, studies={"s": study(PAIR)})
    twice, kept = project.studies["s"]
    write_episode(project, twice, [8])
    write_episode(project, kept, [8])
    project.ledger.add(Upgraded(key=kept.key, new_key=kept.key, keep=True))
    arcbench(tmp_path, "tables")
    write_episode(Project(tmp_path), twice, [4, 4, 4, 6])
    arcbench(tmp_path, "tables")
    text = reported(tmp_path)
    assert "Played more than once. 1 episode" in text
    assert "against 2.5 for official" in text
    assert f"| `{twice.key}` | m/low/official/lamp | 2 logs" in text
    assert f"| `{kept.key}` | m/low/preserved/lamp | kept from before an upgrade |" in text


def test_only_a_comparable_study_is_put_beside_a_published_one(tmp_path, real_games):
    harnesses = {"july": {"preset": "official", "parser": "july"}, "long": {"preset": "preserved", "level_budget": 9}}
    studies = {"whole": study(["july", "long"], ["all"], ["max"]), "some": study(["july"], ["ls20", "ft09"], ["max"])}
    project = write_params(tmp_path, PAID, games={"dir": real_games}, harnesses=harnesses, studies=studies)
    for episode in project.studies["whole"]:
        write_episode(project, episode, [])
    text = reported(tmp_path)
    rows = re.findall(
        r"^\| (\w+) \| \[(\w+)\].* \| (parser.*?) \| .*? \| ([\d.]+) \|", text.split("### Beside")[1], re.MULTILINE
    )
    assert rows == [("whole", "july", "parser: current → july", claimed) for claimed in ("13.33", "13.3")]
    assert "38.3" not in text.split("### Beside")[1].split("###")[0]
    assert "2 of the 25 public games" in text


def test_the_same_episodes_give_the_same_bytes_anywhere(tmp_path):
    def files(root):
        return {path.relative_to(root): path.read_bytes() for path in (root / "reports").rglob("*.*")}

    fill(write_params(one := tmp_path / "one", studies={"s": study(PAIR, GAMES)}))
    shutil.copytree(one, other := tmp_path / "other")
    reported(one)
    run(other, "arcbench", "report", PYTHONHASHSEED="7", TZ="Asia/Tokyo", LC_ALL="C")
    assert files(one) == files(other)


@pytest.mark.parametrize(
    ("column", "value", "text"),
    [
        ("rhae", 99.96, "99.96"),
        ("rhae", 0.004, "0.004"),
        ("rhae", 100, "100.0"),
        ("usd", 0.0004, "$0.0004"),
        ("usd", 1234.5, "$1,234.50"),
        ("difference_low", -2.04, "\N{MINUS SIGN}2.0"),
        ("difference", 0, "0.0"),
        ("output_tokens", 2900997, "2,900,997"),
    ],
)
def test_rounding_never_passes_a_value_off_as_zero_or_perfect(column, value, text):
    assert spell(column, value) == text
