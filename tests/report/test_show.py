import shutil
import webbrowser
from pathlib import Path
from urllib.request import url2pathname

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageSequence

from arcbench.analysis.output import write_tables
from arcbench.cli import main
from arcbench.core.events import Step
from arcbench.environments.arc.palette import PALETTE
from arcbench.viewer.gif import BOARD, MARGIN, SCALE
from kit import play, study, table, write_params
from replay_kit import counts_only, eventful, outside_agent, save


def show(*arguments, ok=True):
    done = CliRunner().invoke(main, ["show", *map(str, arguments)], color=True, catch_exceptions=False)
    assert (done.exit_code == 0) == ok, done.output
    return done.output


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save(tmp_path / "log.parquet", eventful())


def test_a_key_or_a_lone_log_gives_the_figures_of_the_tables(tmp_path, monkeypatch):
    project = write_params(tmp_path / "p", studies={"s": study(["preserved"], ["lamp"], ["high"])})
    path = play(project.root, "preserved", "lamp", "high")
    write_tables(project, project.results)
    [row] = table(project.root, "episodes")
    monkeypatch.chdir(project.root)
    by_key = show(row["key"][:5].upper())
    assert "m/high/preserved/lamp" in by_key
    assert show(path.parent) == by_key

    shutil.copy(path, tmp_path / "sent to me")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project.root)
    for printed in (by_key, show("sent to me")):
        assert f"{row['actions']} actions, RHAE {float(row['rhae']):.2f}" in printed
        assert f"{int(row['input_tokens']):,} tokens in, {int(row['output_tokens']):,} out" in printed
        assert "not a language model" in printed


def test_an_unfinished_episode_is_shown_with_no_score(tmp_path, monkeypatch):
    def stop(event, tally):
        if tally.actions == 3:
            raise KeyboardInterrupt

    project = write_params(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        play(tmp_path, watch=stop)
    monkeypatch.chdir(tmp_path)
    printed = show(project.store.journals()[0].stem)
    assert "Unfinished: 0 of 4 levels, 3 actions\n" in printed


@pytest.mark.parametrize("options", [(), ("--step", "all")])
def test_what_a_model_wrote_cannot_act_on_the_terminal(log, options):
    printed = show(log, *options)
    for ours in ("\x1b[1m", "\x1b[0m"):
        printed = printed.replace(ours, "")
    assert all(line.isprintable() and not line.startswith("Step 9") for line in printed.split("\n"))
    assert "</script><img" in printed


def test_a_step_is_printed_with_what_led_to_it(log):
    printed = show(log, "--step", "4-99")
    settled = [event for event in eventful() if isinstance(event, Step)][4].grid
    wanted = ["Step 4, level 2, ACTION1, game over", "Hand-off", "The call failed", "  | On we go."]
    wanted += ["".join(f"{cell:x}" for cell in settled[0]), "Step 5", "After the last action", "Tool commit (not run)"]
    places = [printed.index(text) for text in wanted]
    assert places == sorted(places)
    assert "A plan of three" not in printed
    assert "at least 4,100 tokens in" in printed


def test_an_outside_agents_call_is_shown_with_its_result_at_its_step(tmp_path):
    printed = show(save(tmp_path / "log.parquet", outside_agent(), origin="external"), "--step", "1")
    assert 'Tool play\n  | {"action": "ACTION6", "x": 4, "y": 4}\nResult\n  | {"turn":1,' in printed
    assert "After the last action" not in printed


def test_a_gif_holds_the_boards_side_by_side(log):
    show(log, log, "--gif", "both.gif", "--step", "3-5")
    steps = [event for event in eventful() if isinstance(event, Step)]
    with Image.open("both.gif") as gif:
        frames = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    for frame, grid in zip(frames, [*steps[3].grids, steps[4].grid, steps[4].grid], strict=True):
        for left in (MARGIN, BOARD + 3 * MARGIN):
            assert (
                frame[MARGIN : MARGIN + BOARD : SCALE, left : left + BOARD : SCALE] == np.array(PALETTE)[grid]
            ).all()


def test_open_hands_a_whole_page_to_the_browser(log, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    assert "No browser was found" in show(log, "--open")
    page = Path(url2pathname(opened[0].removeprefix("file://")))
    assert "\narcbenchReplay(" in page.read_text()
    shutil.rmtree(page.parent)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["nothing.parquet"], "not a file, nor the start of a key"),
        (["abc"], "No log here matches abc"),
        (["."], "3 logs match"),
        (["cut.parquet"], "is damaged"),
        (["log.parquet", "--step", "6"], "they run from 0 to 5"),
        (["log.parquet", "--step", "3-1"], "names no step"),
        (["log.parquet", "--step", "x"], "takes a number"),
        (["log.parquet", "--gif", "counts.parquet"], "should end in .gif"),
        (["log.parquet", "--html", "log.parquet/x.html"], "log.parquet/x.html: Not a directory"),
        (["counts.parquet", "--gif", "x.gif"], "nothing to film"),
    ],
)
def test_bad_input_is_named(log, arguments, problem):
    save(log.with_name("counts.parquet"), counts_only())
    log.with_name("params.yaml").touch()
    log.with_name("cut.parquet").write_bytes(log.read_bytes()[:-9])
    assert problem in show(*arguments, ok=False)
