import gc
import shutil

import pyarrow as pa
import pytest

from arcbench.core.errors import ArcbenchError
from arcbench.environments.arc.catalog import BUILTIN
from arcbench.notebook import ProjectData, load
from kit import study, table, write_params
from report_kit import arcbench, fill


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """With neither the games nor the store."""
    root = tmp_path_factory.mktemp("clone")
    shutil.copytree(BUILTIN / "lamp", root / "games/lamp")
    fill(write_params(root, games={"dir": "games"}, studies={"s": study(["official", "preserved"])}))
    arcbench(root, "tables")
    for folder in ("games", ".arcbench"):
        shutil.rmtree(root / folder)
    return root


def test_every_table_and_view_is_there_and_nothing_is_written(clone):
    before = {path: path.stat().st_mtime_ns for path in clone.rglob("*")}
    results = load(str(clone))
    assert list(results) == list(ProjectData.__annotations__)
    for name in results:
        assert getattr(results, name).columns == results[name].columns
        results[name].fetchall()
    assert results.scores["rhae"].fetchall() == [(float(row["rhae"]),) for row in table(clone, "scores")]
    assert {path: path.stat().st_mtime_ns for path in clone.rglob("*")} == before


def test_a_relation_outlives_what_gave_it_and_can_be_read_again(clone):
    steps = load(clone).steps
    gc.collect()
    assert steps.fetchall() == steps.fetchall() != []


def test_a_query_may_name_the_callers_frame(clone):
    mine = pa.table({"harness": ["preserved"]})  # noqa: F841
    assert load(clone).sql("SELECT harness FROM scores JOIN mine USING (harness)").fetchall() == [("preserved",)]


def test_mistakes_are_named(clone, tmp_path):
    with pytest.raises(KeyError, match="'scores'"):
        load(clone)["score"]
    with pytest.raises(ArcbenchError, match=r"params\.yaml"):
        load(tmp_path)
