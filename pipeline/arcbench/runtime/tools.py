"""What a tool is."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from arcbench.core.conversation import Json, Part, ToolSpec
from arcbench.core.own_code import running
from arcbench.runtime.content import parts_of


class ToolError(Exception):
    """Raise it in a tool for a bad call. The model is told, and the episode goes on."""


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    def as_keywords(self) -> dict[str, Any]:
        """Those that were given, by their aliases."""
        return {str(type(self).model_fields[name].alias): getattr(self, name) for name in self.model_fields_set}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Any, Any], Sequence[Part]]  # is given the episode and the arguments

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


def tool_from(function: Callable[..., Any]) -> Tool:
    """The model is told the function's name, signature and docstring. It may take the episode first."""
    name, parameters = function.__name__, list(inspect.signature(function).parameters.values())
    if not (name.isascii() and name.isidentifier() and len(name) <= 64):
        raise ValueError(f"a tool needs a name of up to 64 ASCII letters, digits and _, which {name} is not")
    takes_episode = any(each.name == "episode" or "Episode" in str(each.annotation) for each in parameters[:1])

    def run(episode: object, given: Arguments) -> Sequence[Part]:
        with running(f"the tool {name}", ToolError):
            result = function(*[episode] * takes_episode, **given.as_keywords())
            return parts_of("Done." if result is None else result)

    return Tool(name, inspect.getdoc(function) or name, arguments_of(function, parameters[takes_episode:]), run)


def arguments_of(function: Callable[..., Any], parameters: Sequence[inspect.Parameter]) -> type[Arguments]:
    fields: dict[str, Any] = {}
    for at, parameter in enumerate(parameters):
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            default = ... if parameter.default is parameter.empty else parameter.default
            # Under an alias, since pydantic keeps names such as `model_config` and `json` for itself.
            fields[f"argument_{at}"] = type_of(function, parameter), Field(default, alias=parameter.name)
    return create_model("Arguments", __base__=Arguments, **fields)


def type_of(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    """Of this one alone: the episode's may name an import that only type checkers make."""
    if parameter.annotation is parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={"type": parameter.annotation})
    return get_type_hints(holder, getattr(inspect.unwrap(function), "__globals__", {}), include_extras=True)["type"]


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
