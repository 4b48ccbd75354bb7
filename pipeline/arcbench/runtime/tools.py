"""What a tool is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError

from arcbench.core.conversation import Json, Part, ToolSpec

if TYPE_CHECKING:
    from arcbench.agents.composed.harness import Harness


class ToolError(Exception):
    """A bad call. The model is told, and the episode goes on."""


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[["Harness", Any], Sequence[Part]]

    @property
    def spec(self) -> ToolSpec:
        schema = self.arguments.model_json_schema()
        return ToolSpec(self.name, self.description, _plain(schema, schema.pop("$defs", {})))

    def parse(self, written: str) -> Arguments:
        try:
            return self.arguments.model_validate_json(written or "{}")
        except ValidationError as error:
            # Only the kind and the limit are given: pydantic's wording may change, and a replay must read the same.
            problems = [
                " ".join([".".join(map(str, each["loc"])) or "arguments", each["type"], *_limits(each)])
                for each in error.errors()[:8]
            ]
            raise ToolError(f"Invalid arguments: {'; '.join(problems)}") from None


def _limits(error: Any) -> list[str]:
    context = {} if error["type"] == "json_invalid" else error.get("ctx", {})
    return [f"({name}: {value})" for name, value in context.items() if name != "field_type"]


def _plain(node: Any, definitions: Json) -> Any:
    """A schema with references inlined and titles dropped, which every server accepts."""
    if isinstance(node, list):
        return [_plain(each, definitions) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | {name: node[name] for name in node if name != "$ref"}
    return {
        name: _plain(value, definitions)
        for name, value in node.items()
        if name != "title" or not isinstance(value, str)
    }
