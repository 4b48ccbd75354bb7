"""What is refused before any spend, and the table of it in docs/providers.md."""

import re
from pathlib import Path

import pytest

from arcbench.config.harnesses import presets
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Step
from arcbench.offline.responder import Call
from arcbench.offline.scripted import Replies
from arcbench.offline.server import StandIn
from kit import play, resolve, served, write_params
from models.bench import CHAT, MESSAGES, PLAYS, RESPONSES, Bench

PAGE = Path(__file__).parents[2] / "docs" / "providers.md"
ACTS = {"text": "ACTION1", "play": PLAYS[0], "commit": Call("commit_actions", {"actions": [{"action": 1}]})}


def documented():
    section = PAGE.read_text().partition("## Presets on each API")[2].partition("\n## ")[0]
    head, _, *rows = (line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|"))
    models = [re.findall("`(.+?)`", cell) for cell in head[1:]]
    return [
        (preset, api, model, cell.strip())
        for names, *cells in rows
        for preset in re.findall("`(.+?)`", names)
        for (api, model), cell in zip(models, cells, strict=True)
    ]


def test_the_table_has_every_preset_on_every_api():
    assert {row[:2] for row in documented()} == {
        (name, api) for name in presets() for api in (RESPONSES, MESSAGES, CHAT)
    }


@pytest.mark.parametrize(("preset", "api", "model", "verdict"), documented())
def test_a_cell_of_the_table_plays_or_is_refused_with_no_call(preset, api, model, verdict, tmp_path):
    brain, entry = Replies(ACTS[resolve(preset).acts_by]), {"model": model, "free": True}
    with Bench(tmp_path, api, preset, brain, model=entry, settings={"game_budget": 2}) as bench:
        if verdict == "supported":
            assert len(bench.play().events(Step)) == 3 and not bench.refused
        else:
            with pytest.raises(ArcbenchError, match=r"binds reasoning|cannot keep reasoning"):
                bench.play()
            assert (verdict, bench.calls) == ("refused", 0)


@pytest.mark.parametrize(
    ("api", "model", "effort", "harness", "said"),
    [
        (RESPONSES, {"model": "gpt-5.5"}, "max", "official", "no effort 'max'"),
        (RESPONSES, {"model": "gpt-6-astra"}, "none", "official", "no effort 'none'"),
        (RESPONSES, {"model": "gpt-4.1"}, "low", "official", "no effort 'low'"),
        (RESPONSES, {"model": "gpt-5.2-2025-12-11"}, "low", "preserved", "cannot keep reasoning"),
        (MESSAGES, {}, "minimal", "official", "no effort 'minimal'"),
        (MESSAGES, {"model": "claude-haiku-4-5-20251001"}, "low", "official", "no adaptive thinking"),
        (MESSAGES, {"model": "claude-fable-5-1"}, "low", "reasoning-only", "binds reasoning"),
        (MESSAGES, {"model": "us.anthropic.claude-opus-5-5-v1:0"}, "low", "reasoning-only", "binds reasoning"),
        (CHAT, {"model": "anthropic/claude-opus-5.5"}, "low", "reasoning-only", "binds reasoning"),
        (MESSAGES, {"max_pictures": 5}, "low", "vista-1", "takes 5 pictures.*fewer `frames`"),
        (RESPONSES, {"options": {"truncation": "auto"}}, "low", "official", "sets `truncation` itself"),
        (RESPONSES, {"options": {"reasoning": {"context": "auto"}}}, "low", "preserved", "`reasoning.context`"),
        (RESPONSES, {"options": {"reasoning": None}}, "low", "preserved", "sets `reasoning` itself"),
        (MESSAGES, {"options": {"fallbacks": "default"}}, "low", "official", "another model would play"),
        (CHAT, {"options": {"extra_body": {"top_k": 1}}}, "low", "official", "directly under `options`"),
    ],
)
def test_what_cannot_be_honest_is_refused_before_any_call(api, model, effort, harness, said, tmp_path):
    with StandIn(Replies("ACTION1")) as server, pytest.raises(ArcbenchError, match=said):
        write_params(tmp_path, served(server, api, free=True, **model))
        play(tmp_path, harness, effort=effort)
    assert server.calls == 0


@pytest.mark.parametrize("model", ["anthropic/claude-opus-5:beta", "claude-fable-5", "openai/gpt-oss-120b", "qwen3"])
def test_a_model_that_does_not_bind_its_reasoning_may_be_truncated(model, tmp_path):
    project = write_params(tmp_path, {"api": CHAT, "model": model, "free": True})
    assert project.plan.models["m"].refusal("high", resolve("reasoning-only")) is None
