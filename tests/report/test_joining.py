"""Runs from elsewhere in a study of params.yaml."""

import json

import pytest

from arcbench.agents.mcp.agent import describe
from arcbench.config.plan import Name, Planned
from arcbench.core.errors import ArcbenchError
from arcbench.core.spec import ModelSpec
from arcbench.store.listings import enlist
from kit import play, study, table, write_params
from report_kit import PAID, arcbench, fill, markdown, write_episode

GAMES = ["door", "lamp"]


def imported(root, games=GAMES, *options, ok=True):
    rows = "".join(f"{game},1,9,true\n" for game in games)
    (root / "run.csv").write_text(f"game,level,actions,completed\n{rows}")
    names = ["--model", "m", "--effort", "low", "--harness", "theirs", "--study", "s"]
    return arcbench(root, "import", "run.csv", *names, *options, ok=ok)


def outside(project, harness, game="lamp", **changes):
    ours, choice = project.episode(Name("m", "low", harness, game)), project.plan.harnesses[harness]
    served = describe(choice.preset, choice.settings)
    spec = ours.spec.__replace__(model=ModelSpec(api="mcp", model="m"), harness=served, origin="external", **changes)
    return Planned(ours.name, spec, spec.key)


def test_an_import_is_paired_with_the_baseline_once_it_has_every_game(tmp_path):
    write_params(tmp_path, studies={"s": study(games=GAMES)})
    for game in GAMES:
        play(tmp_path, game=game)
    imported(tmp_path, ["lamp"], "--own-set")
    arcbench(tmp_path, "tables")
    (row,) = table(tmp_path, "comparisons")
    assert (row["games"], row["rhae"], row["difference"]) == ("1", "", "")

    imported(tmp_path)
    arcbench(tmp_path, "report")
    (row,), (official, theirs) = table(tmp_path, "comparisons"), table(tmp_path, "scores")
    assert (row["baseline"], row["differs"], row["changes"], row["offline"]) == ("official", "not known", "", "true")
    assert float(row["difference"]) == pytest.approx(float(theirs["rhae"]) - float(official["rhae"]))
    text = markdown(tmp_path)
    assert "**theirs** scores" in text and "imported: not played by arcbench (theirs)" in text
    assert text.count("## s in detail") == 1
    assert "all else redrawn" in arcbench(tmp_path, "audit", "--cores=1")


def test_runs_that_have_no_partner_are_shown_and_take_no_second_run(tmp_path):
    harnesses = ["vista-1", "vista-2"]
    project = write_params(tmp_path, studies={"s": study(harnesses, GAMES, fallback={"effort": "high", "below": 0.01})})
    fill(project)
    assert "nothing is paired" in imported(tmp_path, GAMES, "--effort", "max", "--harness", "vista")
    assert "nothing is paired" in imported(tmp_path, GAMES, "--model", "other")
    arcbench(tmp_path, "report")
    assert [row["harness"] for row in table(tmp_path, "comparisons")] == ["vista-2"]
    assert {row["best_of_two_with"] for row in table(tmp_path, "scores") if row["origin"] == "imported"} == {""}
    text = markdown(tmp_path)
    assert "At low effort, **vista-2** scores" in text and "## s: other" in text
    assert "vista, best of two" not in text


@pytest.mark.parametrize(
    ("games", "options", "cause"),
    [
        (GAMES, ["--harness", "official", "--study", "new"], "arcbench itself plays m/low/official"),
        (GAMES, ["--harness", "official", "--study", "new", "--effort", "high"], "itself plays m/high/official"),
        (GAMES, ["--harness", "official", "--effort", "max"], "'official' is a harness that arcbench plays"),
        (["lamp", "sled"], [], "sled is not among them"),
    ],
)
def test_an_import_that_could_mislead_is_refused_and_leaves_nothing(tmp_path, games, options, cause):
    write_params(tmp_path, studies={"s": study(games=GAMES, fallback={"effort": "high"})})
    assert cause in imported(tmp_path, games, *options, ok=False)
    assert not (tmp_path / "results").exists()


def test_a_later_change_to_params_cannot_take_over_an_imported_cell(tmp_path):
    write_params(tmp_path, studies={"s": study(games=GAMES)})
    imported(tmp_path, GAMES, "--harness", "preserved")
    write_params(tmp_path, studies={"s": study(games=GAMES), "t": study(["preserved"])})
    assert "no longer fits params.yaml. arcbench itself plays" in arcbench(tmp_path, "tables", ok=False)


def test_a_shared_name_needs_the_same_model_and_gives_one_price(tmp_path):
    sections = {"studies": {"s": study()}, "prices": {"as_of": "2027-01-02", "overrides": {"m": {"output": 1000}}}}
    fill(write_params(tmp_path, PAID, **sections))
    arcbench(tmp_path, "tables")
    (before,) = table(tmp_path, "episodes")
    (folder := tmp_path / "run").mkdir()
    (folder / "run_meta.json").write_text(json.dumps({"game_id": "lamp-v1", "model": "alias"}))
    usage = {"prompt_tokens": 1, "completion_tokens": 1000}
    step = {"parsed_action": [6, 0, 0], "assistant_response": "go", "usage": usage}
    (folder / "step_001.json").write_text(json.dumps(step))
    command = ["import", "run", "--model", "m", "--effort", "low", "--study", "s"]
    assert "name the model 'alias'" in arcbench(tmp_path, *command, ok=False)

    write_params(tmp_path, PAID | {"accept": {"served_models": ["alias"]}}, **sections)
    arcbench(tmp_path, *command)
    arcbench(tmp_path, "tables")
    theirs, ours = table(tmp_path, "episodes")
    assert (ours["usd"], float(theirs["usd"])) == (before["usd"], pytest.approx(1, abs=0.001))


def test_an_outside_run_of_a_played_preset_needs_its_own_name_and_claims_no_memory_setting(tmp_path):
    variants = {"outside": {"preset": "vista"}}
    project = write_params(tmp_path, PAID, harnesses=variants, studies={"s": study(["vista"])})
    fill(project)
    with pytest.raises(ArcbenchError, match="itself plays m/low/vista"):
        enlist(project, "s", outside(project, "vista"), ("lamp",))
    write_episode(project, episode := outside(project, "outside"), [4])
    enlist(project, "s", episode, ("lamp", "door"))
    arcbench(tmp_path, "report")
    (row,) = table(tmp_path, "comparisons")
    assert row["difference"] and "context: handoff -> unknown" in row["differs"]
    assert {change["harness"] for change in json.loads(row["changes"]).values()} == {"unknown"}
    assert "driven by an outside agent (outside)" in markdown(tmp_path)


def test_other_baselines_other_settings_and_the_offline_player_are_refused(tmp_path):
    project = write_params(tmp_path, PAID, studies={"s": study(games=GAMES)})
    enlist(project, "s", outside(project, "vista", "door"), ())
    episode = outside(project, "vista")
    game, harness = episode.spec.game, episode.spec.harness
    for change, cause in [
        ({"game": game.__replace__(baselines=(9, 9, 9, 9))}, "other baselines"),
        ({"game": game.__replace__(source_sha256="f" * 64)}, "another version"),
        ({"harness": harness.__replace__(settings=harness.settings | {"hours": 1})}, "other settings"),
        ({"provenance": {"offline": True}}, "is a real model"),
    ]:
        with pytest.raises(ArcbenchError, match=cause):
            enlist(project, "s", episode._replace(spec=episode.spec.__replace__(**change)), ())
