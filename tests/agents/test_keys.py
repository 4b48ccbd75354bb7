"""A user's code is in the key, its settings are checked, and nothing that only reads a project runs it."""

import shutil
import sys

import pytest

from agents.own import played, project
from arcbench.core.errors import ArcbenchError
from arcbench.offline.server import StandIn
from arcbench.store.project import Project
from faults.rig import BRAIN, arcbench
from kit import run, study, write_params

FILES = {
    "mine.py": "import helper, json\ndef agent(episode):\n    from kit_of_mine.deep import thing\n",
    "helper.py": "",
    "kit_of_mine/__init__.py": "",
    "kit_of_mine/deep.py": "from . import sibling\nfrom .other import thing\n",
    "kit_of_mine/sibling.py": "",
    "kit_of_mine/other.py": "thing = 1\n",
    "prompts/actor.md": "Act.\n",
    "unrelated.py": "",
    "kit_of_mine/unused.py": "",
}
AGENT = (
    "def agent(episode, plan_every: int = 10, *, style: str): pass\ndef view(): pass\nasync def later(episode): pass\n"
    "def hasty(episode, tries=1): pass\n"
)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def planned(folder, **harnesses):
    write_params(folder, harnesses=harnesses, studies={"s": study(list(harnesses), ["door"])})
    return Project(folder).studies["s"]


@pytest.mark.parametrize("edited", FILES)
def test_an_edit_to_what_the_code_imports_or_reads_changes_the_key(edited, tmp_path):
    write(tmp_path, FILES)
    harness = {"agent": "mine:agent", "reads": "prompts"}
    [before] = planned(tmp_path, h=harness)
    write(tmp_path, {name: text.replace("\n", "\r\n") for name, text in FILES.items()})
    assert planned(tmp_path, h=harness) == [before]
    write(tmp_path, {edited: FILES[edited] + "more = 1\n"})
    [after] = planned(tmp_path, h=harness)
    assert (after.key == before.key) == (after.intent == before.intent) == ("un" in edited)


def test_an_installed_package_is_in_the_key_and_need_not_be_there_for_an_audit(tmp_path, monkeypatch):
    site, folder = tmp_path / "site", tmp_path / "project"
    write(
        site,
        {"theirs/__init__.py": "from .moves import go", "theirs/moves.py": "def go(episode): episode.act('ACTION4')"},
    )
    monkeypatch.syspath_prepend(site)
    with StandIn(BRAIN) as server:
        path = played(folder, server, "", {"agent": "theirs:go"})
    arcbench(folder, "tables")
    keys = {path.stem}
    for edit in ({"theirs/moves.py": "def go(episode): pass"}, {"theirs/prompts/actor.md": "Act."}):
        write(site, edit)
        keys.add(Project(folder).studies["s"][0].key)
    write(site, {"theirs/.cache/x.json": "", "theirs/moves.py~": ""})
    assert len(keys | {Project(folder).studies["s"][0].key}) == len(keys) == 3
    shutil.rmtree(site / "theirs")
    assert "Confirmed" in run(folder, "arcbench", "audit").output
    assert "there is no module theirs" in run(folder, "arcbench", "plan", ok=False).output


@pytest.mark.parametrize("read", ["open('notes.txt').read()", "__import__('hidden')"])
def test_reading_a_file_that_is_not_in_the_key_is_refused(read, tmp_path, monkeypatch):
    write(tmp_path, {"notes.txt": "Go east.", "hidden.py": ""})
    monkeypatch.chdir(tmp_path)
    with StandIn(BRAIN) as server:
        with pytest.raises(ArcbenchError, match=r"`reads: \[(notes.txt|hidden.py)\]`"):
            played(tmp_path, server, f"def agent(episode): {read}")
        played(tmp_path, server, f"def agent(episode): {read}", {"reads": ["notes.txt", "hidden.py"]})
        sys.modules.pop("hidden", None)
        played(tmp_path, server, f"def agent(episode): episode.remember('r', lambda: bool({read}))")


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (
            "agent: mine:agent\nstyle: a\nplan_evry: 5",
            "line 7: harnesses.h.plan_evry: mine:agent has no such setting. Did you mean 'plan_every'?",
        ),
        ("agent: mine:agent\nplan_every: often\nstyle: a", "line 6: harnesses.h.plan_every: must be a valid integer"),
        ("agent: mine:agent", "line 4: harnesses.h.style: mine:agent needs it"),
        ("agent: mine:agent\nhours: -1", "line 6: harnesses.h.hours: must be greater than 0"),
        ("agent: mine:agnet", "line 5: harnesses.h.agent: mine has no function agnet"),
        ("agent: mine.py", "line 5: harnesses.h.agent: 'mine.py' does not name a function"),
        ("agent: yours:agent", "line 5: harnesses.h.agent: there is no module yours"),
        ("agent: mine:hasty", "line 5: harnesses.h.agent: `tries` is one of arcbench's own settings"),
        ("agent: mine:later", "line 5: harnesses.h.agent: mine:later must be a plain function"),
        ("agent: mine:agent\nmodels: [n]", "line 6: harnesses.h.models: there is no model 'n'"),
        ("agent: mine:agent\nreads: [../x]", "line 6: harnesses.h.reads: ../x is outside the project"),
        (
            "preset: official\nobservation: [hex, 'mine:view']",
            "line 6: harnesses.h.observation: mine:view cannot be a view",
        ),
        (
            "preset: official\nobservation: hexx",
            "line 6: harnesses.h.observation: there is no view 'hexx'. Did you mean 'hex'?",
        ),
        ("preset: vista\nadd_tools: ['mine:gone']", "line 6: harnesses.h.add_tools: mine has no function gone"),
        ("preset: h", "line 5: harnesses.h.preset: h would be a variant of itself"),
    ],
)
def test_bad_settings_are_refused_with_their_line(lines, said, tmp_path):
    harness = "".join(f"    {line}\n" for line in lines.splitlines())
    params = f"models:\n  m: {{api: offline}}\nharnesses:\n  h:\n{harness}studies:\n  s: {{models: m, harnesses: h}}\n"
    write(tmp_path, {"mine.py": AGENT, "params.yaml": params})
    assert said in arcbench(tmp_path, "plan", code=1)


def test_a_variant_extends_another_in_any_order(tmp_path):
    write(tmp_path, {"mine.py": AGENT})
    tools = ["read_guide", "write_guide", "read_working", "write_working", "history", "inspect"]
    episodes = planned(
        tmp_path,
        third={"preset": "second", "add_tools": ["inspect"]},
        second={"preset": "first", "add_tools": "history", "frames": 1},
        first={"preset": "vista-4", "frames": 3},
        flat={"preset": "vista-4", "frames": 1, "tools": tools},
        duo={"agent": "mine:agent", "style": "a", "plan_every": 2},
        slow={"preset": "duo", "plan_every": 3},
    )
    third, _, _, flat, _, slow = episodes
    assert third.key == flat.key and third.spec.harness.preset == "vista-4"
    assert slow.spec.harness.settings == {"agent": "mine:agent", "style": "a", "plan_every": 3}


def test_auditing_or_viewing_a_strangers_project_runs_none_of_its_code(tmp_path):
    mark = f"open({str(tmp_path / 'mark')!r}, 'w').close()\n"
    code = (
        mark + "def agent(episode): episode.act(episode.chat('Play.').ask('Go').text)\ndef view(episode): return 'Hm'"
    )
    harnesses = {
        "h": {"agent": "mine:agent"},
        "v": {"preset": "official", "observation": "mine:view", "game_budget": 1},
    }
    with StandIn(BRAIN) as server:
        project(tmp_path, server, code, harnesses=harnesses, studies={"s": study(["h", "v"], ["door"])})
        for harness in harnesses:
            run(tmp_path, "arcbench", "play", "--model=m", "--effort=low", "--game=door", f"--harness={harness}")
    (tmp_path / "mark").unlink()
    write(tmp_path, {"numpy.py": mark, "click.py": mark})
    [path, _] = tmp_path.glob("results/episodes/*/*/*/*/*.parquet")
    readers = ["tables", "published", "report", "audit", f"audit {path}", f"show {path} --html a.html", "sql", "status"]
    for command in readers:
        run(tmp_path, sys.executable, "-m", "arcbench", *command.split())
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("with suppress(BaseException): open('other.txt')", "reads other.txt"),
        ("open('link.txt')", "reads link.txt"),
        ("Path('other.txt').replace('notes.txt'); open('notes.txt')", "was edited during the episode"),
        ("open('notes.txt', 'a')", "every run would pay again"),
        ("open('prompts/debug.log', 'w')", "every run would pay again"),
    ],
)
def test_no_read_slips_past_the_key(body, said, tmp_path, monkeypatch):
    write(
        tmp_path, {"project/notes.txt": "Go east.", "project/other.txt": "", "project/prompts/a": "", "outside.txt": ""}
    )
    (tmp_path / "project/link.txt").symlink_to(tmp_path / "outside.txt")
    monkeypatch.chdir(tmp_path / "project")
    code = f"from contextlib import suppress\nfrom pathlib import Path\ndef agent(episode):\n    {body}\n"
    with StandIn(BRAIN) as server, pytest.raises(ArcbenchError, match=said):
        played(
            tmp_path / "project", server, code + "    episode.chat('S').ask('Go')", {"reads": ["notes.txt", "prompts"]}
        )
    assert server.calls == 0
