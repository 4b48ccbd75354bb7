"""Real turns against real open models. docs/local-models.md says how to get the program and the models."""

import os
import re
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
from ruamel.yaml import YAML
from tenacity import retry, stop_after_delay, wait_fixed

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import End, Reply, Step
from kit import APIS, events, new_project, play, replay, run, study, table, write_params
from models.bench import CHAT, MESSAGES, RESPONSES

pytestmark = pytest.mark.slow

# A model of 135M parameters cannot follow the prompt, so a grammar holds it to the choice among four actions.
ACTS = 'root ::= "ACTION" [1-4]'
THINKS = 'root ::= "I see " [a-z]{3,8} "\\n</think>\\n\\nACTION" [1-4]'
# It shows only the end of each message, which spares minutes of reading frames.
TEMPLATE = """
{%- for message in messages -%}
{{- '<|im_start|>' + message.role + '\n' -}}
{%- if message.reasoning_content and SHOWN -%}{{- '<think>\n' + message.reasoning_content + '\n</think>\n\n' -}}{%- endif -%}
{{- message.content[-200:] + '<|im_end|>\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}{{- '<|im_start|>assistant\n<think>\n' -}}{%- endif -%}
"""  # noqa: E501
SMALL = {"observation": "hex", "frames": 1, "game_budget": 2}
PAGE = Path(__file__).parents[2] / "docs" / "local-models.md"
NEEDS = {
    "LLAMA_SERVER": "llama.cpp's server",
    "LLAMA_MODEL": "SmolLM2's GGUF file",
    "LLAMA_VISION_MODEL": "SmolVLM's GGUF file",
    "LLAMA_MMPROJ": "the GGUF file of SmolVLM's projector",
}
PICTURE_TOKENS = 128  # the least that SmolVLM makes of a picture: an overview and one tile


def needed(variable):
    return os.environ.get(variable) or pytest.skip(f"set {variable} to {NEEDS[variable]}")


@contextmanager
def llama_server(*options, weights="LLAMA_MODEL"):
    program, model = needed("LLAMA_SERVER"), needed(weights)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [program, "-m", model, "--host", "127.0.0.1", "--port", port, "-np", 1, "--temp", 0, *options]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            healthy = retry(stop=stop_after_delay(120), wait=wait_fixed(0.2))
            healthy(lambda: httpx2.get(f"{url}/health", trust_env=False).raise_for_status())()
            yield url
        finally:
            server.kill()


@pytest.fixture(scope="module")
def plain():
    """Two frames in hex pass SmolLM2's own window of 8,192 tokens."""
    with llama_server("-c", 10240, "--override-kv", "llama.context_length=int:10240", "--grammar", ACTS) as url:
        yield url


def thinking(folder, shown):
    """The model under a chat template that has it think, and shows or hides its earlier reasoning."""
    (folder / "chat.jinja").write_text(TEMPLATE.replace("SHOWN", shown))
    return llama_server("--grammar", THINKS, "--chat-template-file", folder / "chat.jinja")


def local(url, api, **more):
    return {"api": api, "model": "local", "base_url": f"{url}/v1", "free": True, "max_output_tokens": 64} | more


def episode(folder, model, preset, **settings):
    write_params(folder, model, harnesses={"h": {"preset": preset} | SMALL | settings})
    return play(folder, "h", "door", "default")


def test_all_three_apis_play_the_same_turns(plain, tmp_path):
    models = {api: local(plain, api) for api in APIS}
    harnesses = {"h": {"preset": "official"} | SMALL}
    write_params(tmp_path, models=models, harnesses=harnesses, studies={"s": study(["h"], ["door"], ["default"], APIS)})
    logs = [play(tmp_path, "h", "door", "default", api) for api in APIS]
    seen = [[(reply.text, reply.usage[0].input_tokens) for reply in events(log, Reply)] for log in logs]
    assert len(seen[0]) == 2 and seen[0] == seen[1] == seen[2]
    run(tmp_path, "arcbench", "tables")
    rows = {(row["actions"], row["unmetered_calls"], row["treatment"]) for row in table(tmp_path, "episodes")}
    assert rows == {("2", "0", "discarded")}
    assert [replay(log) for log in logs] == ["budget"] * 3


@pytest.mark.parametrize("api", APIS)
def test_a_reply_cut_by_the_limit_does_not_act(plain, api, tmp_path):
    log = episode(tmp_path, local(plain, api, max_output_tokens=1), "official")
    assert [reply.stop for reply in events(log, Reply)] == ["cut"] * 4
    assert events(log, End) == [End(outcome="no_action")]


@pytest.mark.parametrize("api", APIS)
def test_a_window_too_small_and_a_model_with_no_eyes_are_named(plain, api, tmp_path):
    with pytest.raises(ArcbenchError, match="too small for even one turn"):
        episode(tmp_path, local(plain, api), "official", observation="numbers")
    with pytest.raises(ArcbenchError, match=r"image input is not supported.*params.yaml"):
        episode(tmp_path, local(plain, api), "official", observation="picture")


def test_kept_reasoning_is_proven_on_chat_and_unverified_on_the_others(tmp_path):
    with thinking(tmp_path, "true") as url:
        for api, treatment in ((CHAT, "kept"), (RESPONSES, "unverified"), (MESSAGES, "unverified")):
            log = episode(tmp_path, local(url, api, chain=False), "preserved")
            replies = [reply for reply in events(log, Reply) if reply.purpose == "play"]
            assert [reply.treatment for reply in replies] == ["none", treatment]
            assert all("I see" in reply.reasoning and "think" not in reply.text for reply in replies)
            assert len(events(log, Step)) == 3
        with pytest.raises(ArcbenchError, match=r"previous_response_id.*chain: false"):
            episode(tmp_path, local(url, RESPONSES), "preserved")


def test_reasoning_that_the_server_does_not_parse_is_caught(tmp_path):
    with thinking(tmp_path, "false") as url, pytest.raises(ArcbenchError, match="reasoning parser"):
        episode(tmp_path, local(url, CHAT), "official")


def test_a_template_that_hides_earlier_reasoning_is_caught(tmp_path):
    with thinking(tmp_path, "loop.last") as url, pytest.raises(ArcbenchError, match="did not grow"):
        episode(tmp_path, local(url, CHAT), "preserved")


def test_the_picture_study_of_the_docs_plays_ls20_to_a_confirmed_audit(real_games, tmp_path):
    params = YAML(typ="safe").load(re.search(r"```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1])
    del params["studies"]["text"]
    (tmp_path / params["games"]["dir"]).symlink_to(real_games)
    with llama_server("--mmproj", needed("LLAMA_MMPROJ"), "--grammar", ACTS, weights="LLAMA_VISION_MODEL") as url:
        params["models"]["smolvlm"]["base_url"] = f"{url}/v1"
        new_project(tmp_path, **params)
        run(tmp_path, "snakemake", "--cores", 2)

    rows = [
        (row["harness"], row["game"], row["actions"], row["unmetered_calls"]) for row in table(tmp_path, "episodes")
    ]
    assert sorted(rows) == [("flat", "ls20", "3", "0"), ("scene", "ls20", "3", "0")]
    logs = list((tmp_path / "results" / "episodes").rglob("*.parquet"))
    assert len(logs) == 2
    for log in logs:
        first, second, third = (reply.usage[0].input_tokens for reply in events(log, Reply))
        assert min(second - first, third - second) > PICTURE_TOKENS  # a turn's words alone take fewer
    assert (tmp_path / "reports" / "report.html").exists()
    audit = run(tmp_path, "arcbench", "audit").stdout  # only "confirmed" exits with 0
    assert "2 of 2 logs replayed on the game, 6 actions" in audit
