"""The shape of params.yaml. docs/params.md describes each field."""

import re
from datetime import date
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from arcbench.core.errors import suggest
from arcbench.core.settings import one_or_more
from arcbench.core.spec import DEFAULT_EFFORT, DEFAULT_WIRE, OFFLINE
from arcbench.providers.apis import API_NAMES

LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,79}")


def _label(name: str) -> str:
    if not LABEL.fullmatch(name):
        raise ValueError("a name becomes a folder, so use up to 80 letters, digits and . _ + -")
    return name


def _as_list(value: Any) -> Any:
    """`low, max` means `[low, max]`."""
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


def _api(name: str) -> str:
    if name not in API_NAMES:
        raise ValueError(f"'{name}' is not a choice. {suggest(name, API_NAMES)}")
    return name


def _distinct(names: list[str]) -> list[str]:
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"'{repeated}' is listed twice; for several runs, set `repeats`")
    return names


def _not_a_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number of dollars.")
    return value


Dollars = Annotated[NonNegativeFloat, BeforeValidator(_not_a_truth_value)]
Label = Annotated[str, AfterValidator(_label)]
Lowered = Annotated[str, AfterValidator(str.lower)]
type Names[T] = Annotated[
    list[T], BeforeValidator(_as_list), Field(min_length=1, max_length=1000), AfterValidator(_distinct)
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_unset(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {name: value for name, value in data.items() if value is not None or name not in cls.model_fields}
        return data


class Games(Section):
    dir: str | None = None


class Accept(Section):
    """What the user has found to be in order, though arcbench would pause at it."""

    finish_reasons: Names[str] = []
    served_models: Names[str] = []
    overflow_errors: Annotated[list[Annotated[str, Field(min_length=4)]], BeforeValidator(one_or_more)] = []
    odd_counts: bool = False
    higher_bills: bool = False


class ModelParams(Section):
    api: Annotated[str, AfterValidator(_api)]
    model: str = "offline-explorer"
    wire: Annotated[str, AfterValidator(_api)] = DEFAULT_WIRE
    base_url: str | None = None
    identity: str | None = None
    options: dict[str, JsonValue] = {}
    max_output_tokens: PositiveInt | None = None
    chain: bool = True
    compaction: Literal["native", "summary"] = "native"
    reasoning_fields: Names[str] | None = None
    max_pictures: PositiveInt | None = None
    # The rest cannot change play.
    api_key_env: str | None = None
    free: bool = False
    service_tier: str | None = None
    cache_ttl: Literal["5m", "1h"] = "1h"
    concurrency: PositiveInt | None = None
    timeout: PositiveFloat = 3600
    retries: Annotated[int, Field(ge=0, le=1000)] = 12
    retry_wait: NonNegativeFloat = 2
    accept: Accept = Accept()

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("write a whole address, such as http://localhost:8080/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("the address goes into every log, so it may hold no password or query; use api_key_env")
        return url.strip().rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _a_name_not_a_key(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name):
            raise ValueError("give the name of an environment variable, such as OPENAI_API_KEY, never the key itself")
        return name

    @model_validator(mode="after")
    def _fits_the_api(self) -> Self:
        given = self.model_fields_set
        if self.offline and (real := given & {"base_url", "identity", "api_key_env"}):
            raise ValueError(f"the offline model has no {min(real)}")
        if not self.offline and "model" not in given:
            raise ValueError("`model` is missing: add the model's id, such as `model: gpt-5.6-sol`")
        if "wire" in given and (not self.offline or self.wire == OFFLINE):
            raise ValueError("`wire` is only for `api: offline`, and names the API that it speaks")
        return self

    @property
    def offline(self) -> bool:
        return self.api == OFFLINE

    @property
    def spoken(self) -> str:
        return self.wire if self.offline else self.api

    @property
    def paid(self) -> bool:
        return not self.offline and not self.free


class Fallback(Section):
    """Play each game that scored under `below` again with this model and effort, and report the better as well."""

    model: str | None = None
    effort: Lowered | None = None
    below: Annotated[float, Field(gt=0, le=100)] = 80


class Study(Section):
    models: Names[str]
    efforts: Names[Lowered] = [DEFAULT_EFFORT]
    harnesses: Names[str]
    games: Names[Lowered] = ["all"]
    repeats: Annotated[int, Field(ge=1, le=10_000, strict=True)] = 1
    fallback: Fallback | None = None


class Limits(Section):
    usd_per_episode: Dollars
    usd_total: Dollars


class Override(Section):
    input: Dollars | None = None
    cached: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_long: Dollars | None = None
    output: Dollars | None = None


class Prices(Section):
    as_of: date | None = None
    overrides: dict[str, Override] = {}


class Params(Section):
    games: Games = Games()
    models: dict[Label, ModelParams] = {}
    harnesses: dict[Label, dict[str, Any]] = {}
    studies: dict[Label, Study] = {}
    limits: Limits | None = None
    prices: Prices = Prices()
