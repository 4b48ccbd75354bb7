"""A harness of params.yaml, resolved: a preset, or a variant of a preset, of another variant or of an agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from arcbench.config.source import Place, Source
from arcbench.core import own_code
from arcbench.core.conversation import digest_of
from arcbench.core.errors import ArcbenchError, suggest
from arcbench.core.protocols import Agent, agent_for, settings_of
from arcbench.core.settings import HarnessSettings
from arcbench.core.sources import NoSuchModule, content_hash, package_folders, source_files
from arcbench.core.spec import HarnessSpec

Choices = dict[str, Any]


@cache
def presets() -> dict[str, Choices]:
    files = sorted((Path(__file__).parent / "presets").glob("*.yaml"))
    return {name: choices for file in files for name, choices in YAML(typ="safe").load(file).items()}


def all_settings(spec: HarnessSpec) -> Choices:
    """By the names that params.yaml uses, defaults included. Two harnesses need not have the same names."""
    return settings_of(spec).flat() | ({"code": digest_of(spec.code)[:8]} if spec.code else {})


def preset_settings(preset: str) -> Choices:
    return all_settings(HarnessSpec(preset=preset, settings=presets().get(preset, {})))


@dataclass(eq=False)
class HarnessChoice:
    source: Source
    label: str
    preset: str  # that it comes from; blank for an agent that names none
    choices: Choices
    recorded_code: Mapping[str, str] = field(default_factory=dict)  # for where its modules are not installed

    def __post_init__(self) -> None:
        self.place: Place = ["harnesses", self.label]
        self.agent: Agent = agent_for(self.choices)
        self.settings: HarnessSettings = self.source.validate(self.agent.Settings, self.choices, self.place)

    @cached_property
    def spec(self) -> HarnessSpec:
        try:
            code = {name: content_hash(path) for name, path in self.files.items()}
        except ArcbenchError:
            if not (code := dict(self.recorded_code)):
                raise
        return self.agent.describe(self.preset, self.settings).__replace__(code=code)

    @cached_property
    def intent(self) -> object:
        """The user's own part of the key."""
        usual = preset_settings(self.preset)
        changes = {name: value for name, value in self.settings.flat().items() if usual.get(name, ...) != value}
        return [self.preset, changes, *filter(None, [self.spec.code])]

    @cached_property
    def other_models(self) -> list[str]:
        """Those under `models`, and any that one of an agent's own settings names."""
        known = self.source.params.models
        for name in set(self.settings.models) - known.keys():
            raise self.source.error([*self.place, "models"], f"there is no model '{name}'. {suggest(name, known)}")
        values = (self.settings.model_extra or {}).values()
        words = [word for value in values for word in (value if isinstance(value, list) else [value])]
        return [name for name in known if name in self.settings.models or name in words]

    @cached_property
    def files(self) -> dict[str, Path]:
        """The user's modules by name, and the files that they read."""
        try:
            modules = source_files(self.settings.own_code, self.source.folder) if self.settings.own_code else {}
        except NoSuchModule as error:
            raise self.source.error(self._place_of(error.module), str(error)) from None
        read = (path for name in self.settings.reads for path in self.source.files_at(name, [*self.place, "reads"]))
        return modules | {f"./{path.relative_to(self.source.folder).as_posix()}": path for path in read}

    def load(self) -> None:
        """Import the user's code, and check the settings against it. Nothing that only reads a project calls this."""
        if self.settings.own_code:
            root = self.source.folder
            folders = [*package_folders(self.files, root), *(root / name for name in self.settings.reads)]
            own_code.use_project(root, self.files, folders)
            try:
                self.agent.check(self.settings)
            except own_code.BadSetting as error:
                raise self.source.error(self._place_of(error.name), str(error)) from None

    def _place_of(self, word: str) -> Place:
        """The setting of this name or, failing that, the one that mentions it."""
        written = self.source.params.harnesses.get(self.label, {})
        mentions = (
            name for name, value in written.items() if f"{word}:" in str(value) or word in str(value).split("'")
        )
        return [*self.place, word if word in written else next(mentions, word)]


def read_harnesses(source: Source) -> dict[str, HarnessChoice]:
    harnesses = {name: HarnessChoice(source, name, name, choices) for name, choices in presets().items()}
    variants = source.params.harnesses
    for label in variants.keys() & presets().keys():
        problem = "a variant needs a name of its own, or tables would pass it off as the preset."
        raise source.error(["harnesses", label], problem)
    for label in variants:
        chain = [label]  # each extends the next
        while (parent := str(variants[chain[-1]].get("preset"))) in variants and parent not in harnesses:
            if parent in chain:
                raise source.error(["harnesses", chain[-1], "preset"], f"{parent} would be a variant of itself.")
            chain.append(parent)
        for each in reversed(chain):
            harnesses[each] = harnesses.get(each) or read_variant(source, each, harnesses)
    return harnesses


def read_variant(source: Source, label: str, known: Mapping[str, HarnessChoice]) -> HarnessChoice:
    place, changes = ["harnesses", label], dict(source.params.harnesses[label])
    name = str(changes.pop("preset", None) or "")
    if not name and "agent" in changes:
        return HarnessChoice(source, label, "", changes)
    if name not in known:
        problem = f"there is no preset '{name}'." if name else "missing: name the preset that this varies, or an agent."
        raise source.error(
            [*place, "preset"], f"{problem} {suggest(name, {*known, *source.params.harnesses} - {label})}"
        )
    if (file := changes.pop("instructions_file", None)) is not None:
        if changes.get("instructions") is not None:
            raise source.error([*place, "instructions_file"], "give this or `instructions`, not both.")
        changes["instructions"] = source.text_of(str(file), [*place, "instructions_file"])
    elif source.names_a_file(text := changes.get("instructions")):
        problem = f"the model would get just the words '{text}'. For a file, write `instructions_file: {text}`."
        raise source.error([*place, "instructions"], problem)
    parent = known[name]
    return HarnessChoice(source, label, parent.preset, parent.settings.flat(exclude_defaults=True) | changes)
