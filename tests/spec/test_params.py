"""params.yaml as people type and save it."""

import msgspec
import pytest

from arcbench.config.scaffold import studies
from arcbench.core.errors import ArcbenchError
from arcbench.store.header import Header
from arcbench.store.project import Project
from kit import write_params

GOOD = """\
models:
  sol:
    api: openai-responses
    model: gpt-5.6-sol
harnesses:
  short: {preset: official, game_budget: 5}
studies:
  memory:
    models: [sol]
    efforts: [low, max]
    harnesses: [official, preserved, short]
    games: [lamp, door]
limits: {usd_per_episode: 300, usd_total: 5000}
prices: {as_of: 2027-01-02}
"""


def keys(folder, text):
    (folder / "params.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return {episode.name: episode.key for study in Project(folder).studies.values() for episode in study}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("efforts:", "effort:", "line 10: studies.memory.effort: unknown key. Did you mean 'efforts'?"),
        ("studies:", "study:", "line 7: study: unknown key. Did you mean 'studies'?"),
        ("usd_total", "usd_totl", "line 13: limits.usd_totl: unknown key. Did you mean 'usd_total'?"),
        ("openai-responses", "openai-response", "line 3: models.sol.api: 'openai-response' is not a choice. Did you"),
        ("    api: openai-responses\n", "", "line 2: models.sol.api: missing. Add `api:`"),
        ("    model: gpt-5.6-sol\n", "", "line 2: models.sol: `model` is missing"),
        ("door]", "dor]", "line 12: studies.memory.games: there is no game 'dor'. Did you mean 'door'?"),
        ("door]", "ls20]", "arcbench games download"),
        ("door]", "door-v9]", "version v1, not v9"),
        ("preserved,", "presrved,", "line 11: studies.memory.harnesses: there is no harness 'presrved'. Did you"),
        ("[sol]", "[sun]", "line 9: studies.memory.models: there is no model 'sun'"),
        ("low, max", "low, maxx", "gpt-5.6-sol has no effort 'maxx'. Did you mean 'max'?"),
        ("low, max", "low, LOW", "'low' is listed twice"),
        ("game_budget", "game_budgt", "line 6: harnesses.short.game_budgt: unknown key. Did you mean 'game_budget'?"),
        ("preset: official, ", "", "harnesses.short.preset: missing"),
        ("  short: {", "  adapter: {", "a variant needs a name of its own"),
        ("limits: {usd_per_episode: 300, usd_total: 5000}\n", "", "this model costs money, so add `limits:"),
        ("prices: {as_of: 2027-01-02}\n", "", 'add `prices: {as_of: "YYYY-MM-DD"}`'),
        ("2027-01-02", "01/02/2027", "line 14: prices.as_of"),
        ("2027-01-02", "20270102", "line 14: prices.as_of"),
        ("2027-01-02", "2027-01-02, overrides: {slo: {input: 1}}", "there is no such model. Did you mean 'sol'?"),
        ("5000", "5,000", "thousands separators"),
        ("5000", "$5000", "line 13: limits.usd_total"),
        ("5000", ".inf", "line 13: limits.usd_total"),
        ("5000", "true", "line 13: limits.usd_total"),
        ("gpt-5.6-sol", "an-unknown-model", "no price is known for an-unknown-model"),
        ("gpt-5.6-sol", "gpt-5.6-sol\n    service_tier: flx", "no price is known for the tier 'flx'"),
        ("gpt-5.6-sol", "gpt-5.6-sol\n    options: {reasoning: {context: auto}}", "sets `reasoning.context` itself"),
        ("gpt-5.6-sol", "gpt-5.6-sol\n    base_url: localhost:8080", "write a whole address"),
        ("    games: ", "    games:\u00a0", "line 12: a no-break space"),
        ("    games:", "\tgames:", "line 12"),
        ("    games: [lamp, door]", "    games: [lamp]\n    games: [door]", "line 13: found duplicate key"),
        ("    games:", "    repeats: 0\n    games:", "line 12: studies.memory.repeats"),
        ("  memory:", "  ../memory:", "a name becomes a folder"),
        ("    games:", "    fallback: {below: 80}\n    games:", "name another model or effort"),
        (GOOD, "", "must hold the sections"),
        (GOOD, "[" * 500, "params.yaml"),
        (GOOD, "#" * 2_000_000, "larger than 1 MB"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_names_its_place_and_its_fix(tmp_path, old, new, said):
    with pytest.raises(ArcbenchError) as caught:
        keys(tmp_path, GOOD.replace(old, new))
    assert said in str(caught.value)


def test_aliases_cannot_blow_up_a_small_file(tmp_path):
    levels = "".join(f"      l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]\n" for n in range(12))
    with pytest.raises(ArcbenchError, match="aliases"):
        keys(tmp_path, GOOD.replace("harnesses:\n", f"    options:\n      l0: &l0 [x]\n{levels}harnesses:\n", 1))


@pytest.mark.parametrize(
    "line", ["api_key_env: sk-secret", "api_key: sk-secret", "base_url: https://me:sk-secret@localhost/v1"]
)
def test_a_key_typed_into_the_file_is_refused_and_not_repeated(tmp_path, line):
    with pytest.raises(ArcbenchError) as caught:
        keys(tmp_path, GOOD.replace("harnesses:\n", f"    {line}\nharnesses:\n", 1))
    assert "sk-secret" not in str(caught.value)


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.replace("\n", "\r\n"),
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        "---\n# é\n" + GOOD + "\n\n",
        GOOD.replace("[low, max]", "Low, MAX").replace("[lamp, door]", "[LAMP, door-v1]").replace("[sol]", "sol"),
        GOOD.replace("2027-01-02", '"2027-01-02"').replace("5000", '"5000"') + "games:\n",
        # None of these can change play.
        GOOD.replace("2027-01-02", "2026-09-01, overrides: {sol: {output: 1}}").replace("5000", "7"),
        GOOD.replace("memory", "renamed"),
        GOOD.replace("5.6-sol", "5.6-sol\n    service_tier: flex\n    concurrency: 2\n    api_key_env: OTHER"),
        GOOD.replace("5.6-sol", "5.6-sol\n    base_url: https://api.openai.com/v1/\n    max_output_tokens: 128000"),
        GOOD.replace("game_budget: 5", "game_budget: 5, frames: 7, level_budget: 5.0"),
    ],
    ids=range(11),
)
def test_the_same_settings_give_the_same_keys(tmp_path, saved):
    assert keys(tmp_path, saved) == keys(tmp_path, GOOD)


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("5.6-sol", "5.6-terra", {"official", "preserved", "short"}),
        ("5.6-sol", "5.6-sol\n    base_url: http://localhost:1/v1", {"official", "preserved", "short"}),
        ("5.6-sol", "5.6-sol\n    options: {text: {verbosity: low}}", {"official", "preserved", "short"}),
        ("5.6-sol", "5.6-sol\n    chain: false", {"preserved"}),
        ("5.6-sol", "5.6-sol\n    compaction: summary", {"preserved"}),
        ("game_budget: 5", "game_budget: 6", {"short"}),
        ("game_budget: 5", "game_budget: 5, instructions: Win.", {"short"}),
    ],
)
def test_what_can_change_play_changes_just_those_keys(tmp_path, old, new, changed):
    before, after = keys(tmp_path, GOOD), keys(tmp_path, GOOD.replace(old, new))
    assert len(set(before.values())) == len(before)
    assert {name for name in before if before[name] != after[name]} == {n for n in before if n.harness in changed}


def test_a_key_and_the_hash_of_the_users_settings_are_frozen(tmp_path):
    """The upgrade guard finds what was paid for by the second, so no release may change it."""
    keys(tmp_path, GOOD)
    episode = Project(tmp_path).studies["memory"][1]
    assert (episode.key, episode.intent) == ("4f51c4bc0fb3382b", "977e21285d6ca1ce")


def test_a_date_that_dvc_cannot_read_is_pointed_out(tmp_path, caplog):
    keys(tmp_path, GOOD)
    Project(tmp_path).plan.source.warn()
    assert 'line 14: prices.as_of: put the date in quotes ("2027-01-02")' in caplog.text


def test_a_spec_read_back_from_a_log_has_the_same_key(tmp_path):
    keys(tmp_path, GOOD)
    for episode in Project(tmp_path).studies["memory"]:
        assert Header.parse(msgspec.json.encode(Header.new(episode.spec)), "it").spec.key == episode.key


def test_an_identity_stands_in_for_an_endpoint_that_moves(tmp_path):
    at = [GOOD.replace("5.6-sol", f"5.6-sol\n    identity: lab\n    base_url: http://localhost:{n}") for n in (1, 2)]
    assert keys(tmp_path, at[0]) == keys(tmp_path, at[1]) != keys(tmp_path, GOOD)


@pytest.mark.parametrize(
    ("line", "sent"),
    [
        ("", "vendor"),
        ("base_url: https://elsewhere.example/v1", ""),
        ("base_url: https://elsewhere.example/v1\n    api_key_env: OTHER_KEY", "other"),
    ],
)
def test_a_vendors_key_goes_to_no_other_host_unasked(tmp_path, monkeypatch, line, sent):
    monkeypatch.setenv("OPENAI_API_KEY", "vendor")
    monkeypatch.setenv("OTHER_KEY", "other\n")
    keys(tmp_path, GOOD.replace("5.6-sol", f"5.6-sol\n    {line}"))
    assert Project(tmp_path).plan.models["sol"].api_key() == sent


@pytest.mark.parametrize("study", studies())
def test_each_shipped_study_is_valid(tmp_path, public_game_stubs, study, caplog):
    (tmp_path / "environment_files").symlink_to(public_game_stubs)
    planned = keys(tmp_path, studies()[study].read_text())
    assert planned
    Project(tmp_path).plan.source.warn()
    assert not caplog.text
    if study == "two-settings":
        assert len(planned) == 5 * 2 * 25


def with_instructions(folder, **harness):
    return write_params(folder, harnesses={"h": {"preset": "official"} | harness}).plan.harnesses["h"].spec


@pytest.mark.parametrize("name", ["prompt.md", "prompts/terse.txt", "./prompt", "my prompt"])
def test_a_files_name_is_not_sent_as_the_system_prompt(name, tmp_path):
    (tmp_path / "my prompt").write_text("Win.")
    with pytest.raises(ArcbenchError, match=f"line \\d+.*`instructions_file: {name}`"):
        with_instructions(tmp_path, instructions=name)
    assert with_instructions(tmp_path, instructions="Win.").instructions == "Win."


@pytest.mark.parametrize("saved", [b"Win.\nFast \xe2\x86\x92", b"\xef\xbb\xbfWin.\r\nFast \xe2\x86\x92\r\n"])
def test_instructions_from_a_file_are_the_same_harness_however_it_was_saved(saved, tmp_path):
    (tmp_path / "prompt.md").write_bytes(saved)
    from_file = with_instructions(tmp_path, instructions_file="prompt.md")
    assert from_file == with_instructions(tmp_path, instructions="Win.\nFast →")


@pytest.mark.parametrize(
    ("harness", "saved", "said"),
    [
        ({"instructions_file": "other.md"}, b"Win.", "there is no file other.md"),
        ({"instructions_file": "../prompt.md"}, b"Win.", "outside the project"),
        ({"instructions_file": "prompt.md", "instructions": "Win."}, b"Win.", "not both"),
        ({"instructions_file": "prompt.md"}, b" \n", "is empty"),
        ({"instructions_file": "prompt.md"}, "Win.".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_instructions_file_that_cannot_be_used_is_named(harness, saved, said, tmp_path):
    (tmp_path / "prompt.md").write_bytes(saved)
    with pytest.raises(ArcbenchError, match=f"instructions_file: .*{said}"):
        with_instructions(tmp_path, **harness)
