"""Read params.yaml, and word its mistakes with their place and their fix."""

import logging
import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from arcbench.config.params import Params
from arcbench.core.errors import ArcbenchError, require_project, suggest
from arcbench.core.settings import HarnessSettings
from arcbench.core.sources import files_under

MAX_BYTES = 1 << 20
PASTED_SPACE = re.compile(rb"^ *(?:[\w.-]+:? ?)?\xc2\xa0", re.MULTILINE)  # YAML takes it for a letter
FILE_NAME = re.compile(r"\S*\w\.[A-Za-z]\w{0,7}|\.{0,2}/\S+")
Place = Sequence[str | int]


class Source:
    def __init__(self, path: Path) -> None:
        self.path, self.folder = path, path.parent.resolve()
        require_project(path.parent)
        if path.stat().st_size > MAX_BYTES:
            raise ArcbenchError(f"{path.name} is larger than 1 MB, which no list of studies needs.")
        content = path.read_bytes()
        if found := PASTED_SPACE.search(content):
            line = content.count(b"\n", 0, found.start()) + 1
            raise ArcbenchError(f"{path.name}, line {line}: a no-break space, as pasted from a page. Type a plain one.")
        try:
            self.document = YAML().load(content)
            values = count_values(self.document, {})
        except (YAMLError, ValueError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or str(error).splitlines()[0]
            hint = (
                "Check the indentation (spaces, not tabs), colons and brackets there."
                if mark
                else "Is it YAML, saved as UTF-8?"
            )
            raise ArcbenchError(f"{path.name}{f', line {mark.line + 1}' if mark else ''}: {problem}. {hint}") from None
        if values > MAX_BYTES:
            raise ArcbenchError(f"{path.name} comes to more than a million values once its aliases are expanded.")
        if not isinstance(self.document, dict):
            raise ArcbenchError(f"{path.name} must hold the sections `models:` and `studies:`.")
        self.params = self.validate(Params, self.document)

    def warn(self) -> None:
        if isinstance((self.document.get("prices") or {}).get("as_of"), date):
            fix = f'put the date in quotes ("{self.params.prices.as_of}"): DVC cannot read a file with a bare date.'
            logging.getLogger(__name__).warning("Warning: %s", self.describe(["prices", "as_of"], fix))

    def validate[T: BaseModel](self, shape: type[T], data: Any, place: Place = ()) -> T:
        try:
            return shape.model_validate(data)
        except ValidationError as error:
            # A misspelt key is also a missing one, and the misspelling is the better thing to hear first.
            problems = sorted(error.errors(), key=lambda each: each["type"] == "missing")[:10]
            parts = shape.parts() if issubclass(shape, HarnessSettings) else ()
            lines = [
                self.describe([*place, *(step for step in each["loc"] if step not in parts)], explain(shape, each))
                for each in problems
            ]
            raise ArcbenchError("\n".join(lines)) from None

    def text_of(self, name: str, place: Place) -> str:
        """A file beside params.yaml. Its line ends and byte order mark are left out, so they change no key."""
        path = self._inside(name, place)
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise self.error(place, f"{name} is larger than 1 MB." if path.is_file() else f"there is no file {name}.")
        text = path.read_text("utf-8-sig", errors="replace").strip()
        if not text or "\ufffd" in text or "\0" in text:
            raise self.error(place, f"{name} is not UTF-8 text: save it as that." if text else f"{name} is empty.")
        return text

    def files_at(self, name: str, place: Place) -> list[Path]:
        """A file beside params.yaml, or all that are in a folder."""
        path = self._inside(name, place)
        if not path.exists() or path == self.folder:
            raise self.error(place, f"there is no file or folder {name} inside the project.")
        return files_under(path) if path.is_dir() else [path]

    def _inside(self, name: str, place: Place) -> Path:
        if not (path := (self.folder / name).resolve()).is_relative_to(self.folder):
            raise self.error(place, f"{name} is outside the project, so nobody could repeat the study. Move it in.")
        return path

    def names_a_file(self, text: object) -> bool:
        if not isinstance(text, str) or "\n" in (name := text.strip()) or len(name.encode()) > 255:
            return False
        return bool(FILE_NAME.fullmatch(name)) or (self.path.parent / name).is_file()

    def error(self, place: Place, problem: str) -> ArcbenchError:
        return ArcbenchError(self.describe(place, problem))

    def describe(self, place: Place, problem: str) -> str:
        node, line = self.document, None
        for step in place:
            position = (getattr(getattr(node, "lc", None), "data", None) or {}).get(step)
            if position is None:
                break
            node, line = node[step], position[0] + 1
        where = ".".join(str(step) for step in place if isinstance(step, str) and step != "[key]")
        return f"{self.path.name}{f', line {line}' if line else ''}: {where}: {problem}"


def count_values(node: Any, counted: dict[int, int]) -> int:
    if not isinstance(node, dict | list):
        return 1
    if id(node) not in counted:
        counted[id(node)] = 1 + sum(
            count_values(each, counted) for each in (node.values() if isinstance(node, dict) else node)
        )
    return counted[id(node)]


def explain(shape: type[BaseModel], error: Any) -> str:
    """Never quotes a value that failed for being a secret."""
    name, given = error["loc"][-1] if error["loc"] else "", error["input"]
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key. {suggest(str(name), fields_at(shape, error['loc'][:-1]))}"
        case "missing":
            return f"missing. Add `{name}:` here."
        case "literal_error":
            choices = [choice.strip("'") for choice in error["ctx"]["expected"].replace(" or ", ", ").split(", ")]
            return f"'{given}' is not a choice. {suggest(str(given), choices)}"
        case "value_error":
            return f"{error['ctx']['error']}"
        case "model_type" | "dict_type":
            return "must hold `key: value` lines, indented under it."
        case "invalid_key":
            return f"'{given}' is not a key. Write numbers without thousands separators."
    return f"{error['msg'].replace('Input should', 'must')}."


def fields_at(shape: Any, place: Place) -> list[str]:
    for step in place:
        shape = shape.model_fields[step].annotation if hasattr(shape, "model_fields") else get_args(shape)[-1]
        if type(None) in get_args(shape):
            shape = get_args(shape)[0]
    return shape.names() if issubclass(shape, HarnessSettings) else list(shape.model_fields)
