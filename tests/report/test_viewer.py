import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from agents.own import played
from arcbench.analysis.output import write_tables
from arcbench.cli import main
from arcbench.core.events import Reply, Step
from arcbench.environments.arc.palette import PALETTE
from arcbench.offline.scripted import Pure
from arcbench.offline.server import StandIn
from arcbench.viewer import link, write_replays
from kit import events, play, study, table, write_params
from replay_kit import HOSTILE, counts_only, eventful, save

PIXELS = "canvas => Array.from(canvas.getContext('2d').getImageData(0, 0, 64, 64).data)"


class Site:
    def __init__(self, root):
        self.root, self.rows = root, table(root, "episodes")
        self.page, self.replays = root / "reports" / "replay.html", root / "reports" / "replays"

    def write(self, rows=None):
        write_replays(self.root / "results", self.root / "reports", self.rows if rows is None else rows)

    def row(self, harness, game="span"):
        return next(row for row in self.rows if (row["harness"], row["game"]) == (harness, game))

    def log(self, harness, game="span"):
        return next(self.root.glob(f"results/episodes/m/high/{harness}/{game}/*.parquet"))

    def pair(self, step=None):
        return link(self.row("official")["key"], self.row("preserved")["key"], step).removeprefix("replay.html")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("a project #1")
    project = write_params(root, studies={"s": study(["official", "preserved"], ["lamp", "span"], ["high"])})
    for episode in project.studies["s"]:
        play(root, episode.name.harness, episode.name.game, "high")
    write_tables(project, project.results)
    made = Site(root)
    made.write()
    return made


def alone(folder, recorded):
    log, page = save(folder / "log.parquet", recorded), folder / "one.html"
    assert CliRunner().invoke(main, ["show", str(log), "--html", str(page)]).exit_code == 0
    return page


def stage(page, side="A"):
    return page.locator(f".stage[data-side={side}]")


def story(page, side="A"):
    return page.locator(f".story[data-side={side}]")


def settle(page, *turns):
    for side, turn in zip("AB", turns, strict=False):
        expect(stage(page, side)).to_have_attribute("data-settled", str(turn))


def shows(page, grid, side="A"):
    drawn = np.reshape(stage(page, side).locator("canvas").evaluate(PIXELS), (64, 64, 4))
    return (drawn[..., :3] == np.array(PALETTE)[grid]).all()


def test_a_link_opens_two_episodes_at_a_step(site, visit):
    page = visit(site.page, site.pair(7))
    settle(page, 7, 7)
    for side, harness in zip("AB", ("official", "preserved"), strict=True):
        recorded, row = events(site.log(harness)), site.row(harness)
        step = [event for event in recorded if isinstance(event, Step)][7]
        reply = [event for event in recorded[: recorded.index(step)] if isinstance(event, Reply)][-1]
        assert shows(page, step.grid, side)
        expect(stage(page, side).locator(".action")).to_contain_text(step.action.name)
        expect(stage(page, side).locator(".size")).to_contain_text(f"{reply.context_tokens:,} tokens")
        expect(stage(page, side).locator(".verdict")).to_contain_text(f"RHAE {float(row['rhae']):.1f}")
        expect(stage(page, side).get_by_text("not a language model")).to_be_visible()
        assert story(page, side).locator(".reply").text_content() == reply.text
        assert story(page, side).locator(".reasoning").text_content() == reply.reasoning
    assert page.locator("script[src]").count() == 2 < len(list(site.replays.iterdir()))

    page.keyboard.press("End")
    for side, row in zip("AB", map(site.row, ("official", "preserved")), strict=True):
        totals = f"{int(row['input_tokens']):,} in · {int(row['output_tokens']):,} out"
        expect(stage(page, side).locator(".spent")).to_have_text(totals)


def test_keys_buttons_and_sliders_move_the_sides_and_the_address_follows(site, visit):
    page = visit(site.page, site.pair())
    settle(page, 0, 0)
    for key, turn in (("ArrowLeft", 0), ("ArrowRight", 1), ("Shift+ArrowRight", 11), ("ArrowLeft", 10)):
        page.keyboard.press(key)
        settle(page, turn, turn)
    expect(page.get_by_role("status")).to_contain_text("A: Step 10 of")
    page.get_by_role("button", name="Next step").click()
    settle(page, 11, 11)
    page.get_by_role("slider", name="Step of B alone").fill("3")
    settle(page, 11, 3)
    page.get_by_role("slider", name="Step, on every side").fill("5")
    settle(page, 5, 5)

    timelines = [events(site.log(harness), Step) for harness in ("official", "preserved")]
    starts = [next((step.turn for step in steps if step.levels_completed), steps[-1].turn) for steps in timelines]
    assert starts[0] != starts[1]
    page.get_by_role("button", name="Level 2").click()
    settle(page, *starts)
    page.wait_for_url(lambda url: url.endswith(f"step={starts[0]}&step_b={starts[1]}"))
    page.reload()
    settle(page, *starts)


def test_play_runs_to_the_end_and_pause_holds(site, visit):
    ends = [int(site.row(harness)["actions"]) for harness in ("official", "preserved")]
    page = visit(site.page, site.pair(max(ends) - 6))
    page.get_by_role("button", name="Play").click()
    page.get_by_role("button", name="Pause").click()
    held = page.locator("#scrub").input_value()
    page.wait_for_timeout(700)
    assert page.locator("#scrub").input_value() == held != str(max(ends))
    page.get_by_label("Speed").select_option("10")
    page.get_by_role("button", name="Play").click()
    settle(page, *ends)
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_other_episodes_can_be_chosen_and_a_dead_link_says_so(site, visit):
    page = visit(site.page, "#a=<b>gone</b>&step=x")
    expect(page.get_by_role("alert")).to_contain_text("Episode <b>gone</b> is not among these replays")
    page.get_by_label("Game").select_option("lamp")
    expect(story(page, "B")).to_contain_text(site.row("preserved", "lamp")["key"])
    page.get_by_role("combobox", name="Episode B").select_option(label="Close this side")
    expect(stage(page, "B")).to_have_count(0)
    page.get_by_label("Compare with").select_option(label="preserved · high · m")
    expect(stage(page, "B")).to_be_visible()
    page.get_by_label("Game").select_option("span")
    expect(story(page, "A")).to_contain_text(site.row("official")["key"])
    expect(story(page, "B")).to_contain_text(site.row("preserved")["key"])


def test_a_phone_needs_no_sideways_scrolling(site, visit, tmp_path):
    for path, fragment in ((site.page, site.pair(1)), (alone(tmp_path, eventful()), "#step=1")):
        page = visit(path, fragment, viewport={"width": 340, "height": 700}, color_scheme="dark")
        settle(page, 1)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_what_a_model_wrote_stays_text(visit, tmp_path):
    page = visit(alone(tmp_path, eventful()), "#step=1")
    settle(page, 1)
    texts = story(page).locator(".text, code").all_text_contents()
    assert [text.removesuffix("\n") for text in texts].count(HOSTILE) == 9
    assert page.locator("img, b").count() == 0


def test_every_frame_and_event_is_shown_at_its_step(visit, tmp_path):
    recorded = eventful()
    steps = [event for event in recorded if isinstance(event, Step)]
    page = visit(alone(tmp_path, recorded), reduced_motion="reduce")
    said = [
        ["System prompt", "You are playing a game"],
        ["A plan of three.", "actions: [1,6,1]", "three ran", "version 1, from step 1"],
        ["part of the one made at step 1", "A plan of three."],
        ["part of the one made at step 1"],
        ["Hand-off", "The call failed", "On we go.", "version 2, from step 4 · +1 \N{MINUS SIGN}1 lines"],
        ["The harness took this action itself", "After the last action", "Cut off", "not run", "No answer came"],
    ]
    for turn, texts in enumerate(said):
        settle(page, turn)
        assert shows(page, steps[min(turn, 4)].grid)  # the last step has no frame of its own
        assert [text for text in texts if text not in story(page).text_content()] == []
        assert stage(page).locator(".click").is_visible() == (turn == 2)
        if turn == 1:
            page.get_by_role("slider", name="Frame").fill("200")
            assert shows(page, steps[1].grids[199])
            page.keyboard.press(",")
            assert shows(page, steps[1].grids[198])
        if turn == 2:
            board, ring = (stage(page).locator(part).bounding_box() for part in ("canvas", ".click"))
            cell = [(ring[axis] + ring["width"] / 2 - board[axis]) * 64 // board["width"] for axis in "xy"]
            assert cell == [10, 50]
        if turn == 4:
            assert story(page).locator("ins").all_text_contents() == ["three\n"]
            expect(stage(page).locator(".holds")).to_have_text(
                "3 messages with 1 picture, since the hand-off at step 4. Earlier reasoning kept."
            )
            expect(stage(page).locator(".spent")).to_have_text("at least 3,500 in · 30 out")
        page.get_by_role("button", name="Next step").click()
    expect(stage(page).get_by_text("not a language model")).to_be_hidden()


def test_an_animation_plays_through_its_frames(visit, tmp_path):
    page = visit(alone(tmp_path, eventful()))
    settle(page, 0)
    page.evaluate("""() => {
        const label = document.querySelector(".frame-count");
        window.seen = new Set();
        new MutationObserver(() => seen.add(label.textContent)).observe(label, { childList: true });
    }""")
    page.get_by_label("Speed").select_option("3")
    page.get_by_role("button", name="Next step").click()
    settle(page, 1)
    seen = page.evaluate("[...seen]")
    assert (seen[0], seen[-1]) == ("Frame 1 of 300", "Frame 300 of 300")


def test_a_log_of_counts_alone_says_so(visit, tmp_path):
    page = visit(alone(tmp_path, counts_only()), "#step=2")
    settle(page, 2)
    expect(stage(page).get_by_text("counts only")).to_be_visible()
    expect(stage(page).locator(".action")).to_have_text("Not recorded")
    expect(stage(page).locator(".spent")).to_have_text("Not recorded")


def test_only_new_or_changed_replays_are_written_and_unlisted_ones_go(site, tmp_path):
    shutil.copytree(site.root / "results", tmp_path / "results")
    copy = Site(tmp_path)

    def written():
        return {path.stem: path.stat().st_ino for path in copy.replays.iterdir()}

    copy.write(copy.rows[:-1])
    before = written()
    copy.write()
    assert written().items() - before.items() == {(copy.rows[-1]["key"], written()[copy.rows[-1]["key"]])}

    before = written()
    changed = save(copy.log("official"), eventful()).stem
    copy.write()
    assert [key for key, _ in written().items() - before.items()] == [changed]

    copy.write(copy.rows[:1])
    assert list(written()) == [copy.rows[0]["key"]]


def test_an_agents_chats_are_told_apart(tmp_path, visit):
    code = """
    def agent(episode):
        episode.act(episode.map(lambda who: episode.chat(f"<b>{who}</b>").ask("Go").text, ["One", "Two"])[0])
    """
    with StandIn(Pure(lambda prompt: f"{prompt.system} says ACTION1"), latency=0.05) as server:
        log = played(tmp_path, server, code)
    assert CliRunner().invoke(main, ["show", str(log), "--html", str(tmp_path / "one.html")]).exit_code == 0
    page = visit(tmp_path / "one.html", "#step=1")
    settle(page, 1)
    for lane, who in enumerate(["One", "Two"]):
        expect(story(page).locator(".call", has_text=f"chat 1.{lane}.1")).to_contain_text(f"<b>{who}</b> says")
    expect(story(page).get_by_text("System prompt")).to_have_count(2)
