"""A planted API key reaches the server and nothing else."""

import pytest

from arcbench.offline.responder import Answer, Call
from arcbench.offline.scripted import Pure
from arcbench.offline.server import StandIn
from arcbench.store.project import Project
from faults.rig import BRAIN, PLAY, arcbench, configure, journalled, wander
from kit import APIS, events, new_project, run

KEY = "sk-planted-4f9c1b7e2d8a6035c4e1"
MODEL = {"api_key_env": "PLANTED_KEY", "retries": 1}


@pytest.fixture(autouse=True)
def planted(monkeypatch):
    monkeypatch.setenv("PLANTED_KEY", KEY)


def assert_nowhere(folder, *said):
    texts = {f"output {number}": text for number, text in enumerate(said)}
    for path in folder.rglob("*"):
        if path.is_file():
            texts[path] = repr(events(path)) if path.suffix == ".parquet" else path.read_text("latin-1")
    assert [name for name, text in texts.items() if KEY[3:] in text] == []


def echo(prompt):
    """Names the key in all the text that is not signed."""
    action = wander(prompt)
    calls = [action, Call("write_guide", {"content": KEY})] if isinstance(action, Call) else []
    return Answer(f"Your key is {KEY}. {'' if calls else action}", calls=calls)


@pytest.mark.parametrize("preset", ["official", "vista"])
@pytest.mark.parametrize("api", APIS)
def test_a_key_that_the_server_echoes_is_kept_nowhere(tmp_path, caplog, api, preset):
    with StandIn(Pure(echo), api_key=KEY, faults={2: "bad_key", 3: "other_model"}) as server:
        key = configure(tmp_path, server, api, preset, 3, model=MODEL).studies["s"][0].key
        said = [arcbench(tmp_path, *PLAY, code=1), arcbench(tmp_path, "status"), arcbench(tmp_path, *PLAY, code=1)]
        assert "[key]" in said[0] and "served model changed" in said[2]
        assert journalled(tmp_path)[0].text.startswith("Your key is [key].")
        assert_nowhere(tmp_path, *said)
        said += [arcbench(tmp_path, "retry", key), arcbench(tmp_path, *PLAY), arcbench(tmp_path, "tables")]
    assert_nowhere(tmp_path, *said, caplog.text)


@pytest.mark.parametrize(
    "value", [f"{KEY}\nmore", f"{KEY}\N{RIGHT SINGLE QUOTATION MARK}", f"{KEY}\x01", f"Bearer {KEY}", f'"{KEY}"']
)
@pytest.mark.parametrize("api", APIS[:2])
def test_a_malformed_key_is_not_shown(tmp_path, monkeypatch, caplog, api, value):
    monkeypatch.setenv("PLANTED_KEY", value)
    with StandIn(BRAIN, api_key=KEY) as server:
        configure(tmp_path, server, api, model=MODEL)
        said = arcbench(tmp_path, *PLAY, code=1)
    assert "API key" in said
    assert_nowhere(tmp_path, said, caplog.text)


def test_a_placeholder_key_does_not_change_play(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTED_KEY", "1")
    with StandIn(Pure(lambda prompt: "ACTION1")) as server:
        configure(tmp_path, server, actions=1, model=MODEL)
        assert "1 actions" in arcbench(tmp_path, *PLAY)


@pytest.mark.slow
def test_a_whole_run_keeps_the_key_nowhere(tmp_path):
    with StandIn(Pure(echo), api_key=KEY, faults={2: "bad_key"}) as server:
        new_project(tmp_path)
        configure(tmp_path, server, preset="vista", model=MODEL)
        said = [run(tmp_path, "snakemake", "--cores", 2, "--verbose", ok=ok).output for ok in (False, True)]
    key = Project(tmp_path).studies["s"][0].key
    said += [arcbench(tmp_path, "show", key), arcbench(tmp_path, "audit")]
    assert list(tmp_path.glob(".snakemake/log/*")) and (tmp_path / "reports/report.html").exists()
    assert_nowhere(tmp_path, *said)
