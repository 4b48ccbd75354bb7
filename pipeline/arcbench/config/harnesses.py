"""A harness of params.yaml, resolved."""

from pkgutil import resolve_name
from typing import Any

from arcbench.core.spec import HarnessSpec


def all_settings(spec: HarnessSpec) -> dict[str, Any]:
    """By the names that params.yaml uses, defaults included. Two harnesses need not have the same names."""
    settings: dict[str, Any] = (
        resolve_name("arcbench.agents.composed.settings:Settings").model_validate(spec.settings).model_dump(mode="json")
    )
    return settings


def presets() -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = resolve_name("arcbench.agents.composed.settings:presets")()
    return found


def preset_settings(preset: str) -> dict[str, Any]:
    return all_settings(HarnessSpec(preset=preset, settings=presets()[preset]))
