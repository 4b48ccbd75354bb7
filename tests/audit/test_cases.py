"""Small files shaped after published ones, read in place."""

import shutil

import pytest

from kit import run


@pytest.fixture(scope="module")
def cases(shared_data):
    folder = shared_data.parent / "cases" / "files"
    if not folder.is_dir():
        pytest.skip("the cases (../shared/cases/files) are not beside this checkout")
    return folder


@pytest.mark.parametrize(
    ("path", "rhae", "caveat"),
    [
        ("cap-100-new-baselines/scorecard.json", 91.96, "former-cap"),
        ("aborted-start-scores-zero/runs", 10, "not-begun"),
        ("old-recording-score-field/old.recording.jsonl", 3.57, "unknown-versions"),
        ("stray-json-in-folder/results", 100, "skipped"),
        ("per-game-table/kaggle.csv", 9, "re-aggregated"),
        ("per-game-table/table.md", 9, "re-aggregated"),
    ],
)
def test_a_case_is_confirmed_with_its_caveat(audit, cases, path, rhae, caveat):
    verdict = audit(cases / path)
    assert verdict["rhae"] == pytest.approx(rhae, abs=0.005)
    assert verdict.only(caveat)["level"] == "caveat"


def test_two_models(audit, cases):
    verdict = audit(cases / "two-models-blended/runs")
    assert (verdict["rhae"], verdict["by_setup"]) == (None, {"model=model-a": 10, "model=model-b": 0})


def test_an_overstated_old_recording(audit, cases):
    assert audit(cases / "old-recording-score-field/overstated.recording.jsonl", code=1).only("replay")["step"] == 1


def test_baselines_not_per_level(cases, tmp_path):
    folder = shutil.copytree(cases / "baselines-not-per-level", tmp_path / "case")
    folder.chmod(0o700)
    assert run(folder, "arcbench", "games", "list").stdout.splitlines()[1].split()[:3] == ["tiny", "v1", "3"]
    assert "tiny has 3 levels" in run(folder, "arcbench", "plan", ok=False).output
