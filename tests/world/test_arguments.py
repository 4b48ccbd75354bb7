"""No argument that a model can write to a tool crashes its episode."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arcbench.agents.composed.harness import built_in_tools
from arcbench.agents.composed.parts import TOOLS
from arcbench.core.events import ToolCall
from kit import resolve
from world.bench import STILL, bench

# Between them they have every tool, and every view that one reads.
HARNESSES = {
    "hybrid": {"preset": "hybrid", "game_budget": 100_000},
    "vista": {"preset": "vista"},
    "scene": {"preset": "vista", "observation": "scene"},
    "numbers": {"preset": "vista", "observation": "numbers"},
}
DEPENDS_ON_VIEW = ("play", "inspect", "read_pixels")
CASES = [
    (harness, name)
    for harness, options in HARNESSES.items()
    for name in (tool.name for tool in built_in_tools(resolve(**options)))
    if harness == "hybrid" or name in DEPENDS_ON_VIEW
]

HUGE = [sign * size for size in (2**31, 2**63, 2**64, 10**400, 10**4290) for sign in (1, -1)]
FLOATS = [float("nan"), float("inf"), -float("inf"), 1e308, 5e-324, -0.0, 0.5]
TEXTS = ["", " ", "\0", "a\0b", "\ud800", "\udfff.py", "\uffff", "\U0010ffff", "\r\n", "..", "9" * 5000, "(" * 5000]
USUAL_TEXTS = ["notes.md", "world_model.py", "#", "print(1)"]
DEEP = "a stand-in for lists nested too deeply for `json` to write"
ANYTHING = st.sampled_from([None, True, {}, [], [[]], {"\ud800": 1}, {"\0": 1}, DEEP, *HUGE, *FLOATS, *TEXTS])


def fitting(schema):
    """Values of the schema's type, often at its extremes, so that they get past validation and into the tool."""
    if "anyOf" in schema:
        return st.one_of(*map(fitting, schema["anyOf"]))
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return st.sampled_from(choices)
    match schema["type"]:
        case "object":
            fields = {name: fitting(each) for name, each in schema["properties"].items()}
            required = {name: fields.pop(name) for name in schema.get("required", ())}
            return st.fixed_dictionaries(required, optional=fields)
        case "array":
            least = schema.get("minItems", 0)
            short = st.lists(fitting(schema["items"]), min_size=least, max_size=least + 1)
            return short | short.map(lambda items: (items * 500)[: schema.get("maxItems")])
        case "integer" | "number":
            least, most = schema.get("minimum", min(HUGE)), schema.get("maximum", max(HUGE))
            usual = st.sampled_from([each for each in (1, 0, 2, 4, 6, -1) if least <= each <= most])
            return usual | st.sampled_from([each for each in (least, most, *HUGE) if least <= each <= most])
        case "string":
            return st.sampled_from(USUAL_TEXTS) | st.sampled_from(TEXTS)
        case "boolean":
            return st.booleans()
    return st.none()


@st.composite
def written_arguments(draw, schema):
    arguments = draw(fitting(schema))
    if draw(st.integers(0, 3)) == 3:
        arguments[draw(st.sampled_from([*schema["properties"], "unknown"]))] = draw(ANYTHING)
    return json.dumps(arguments, ensure_ascii=draw(st.booleans())).replace(json.dumps(DEEP), "[" * 5000 + "]" * 5000)


def test_every_tool_is_tried():
    assert {name for _, name in CASES} == {*TOOLS, "play", "commit_actions", "save_compact_checkpoint"}


@pytest.mark.parametrize(("harness", "name"), CASES)
def test_any_arguments_get_an_answer_that_can_be_journalled(harness, name):
    with bench(**HARNESSES[harness]) as session:
        if harness == "hybrid":
            session.install(STILL)
            session.explore(1, 1)
            session.call("write_file", path="notes.md", content="# print(1)")
        session.harness.chat.memory.pending = True  # or a checkpoint is refused unread

        @settings(max_examples=15 if name == "run_python" else 50)
        @given(written_arguments(session.harness.chat.tools[name].spec.parameters))
        def call(written):
            session.events.clear()
            result = session.harness.chat.call(ToolCall("call", name, written))
            assert session.events[-1].text == result.text
            assert msgspec.json.encode(session.events) and all(each.base64 for each in result.pictures[:1])

        call()
        assert session.episode.outcome is None
