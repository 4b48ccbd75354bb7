"""A model of params.yaml, resolved: its spec, price and connection, and what it cannot honestly do."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from arcbench.config.params import ModelParams, Override, Prices
from arcbench.core.errors import ArcbenchError
from arcbench.core.settings import HarnessSettings
from arcbench.core.spec import USUAL_OUTPUT_LIMIT, ModelSpec
from arcbench.providers.apis import provider
from arcbench.providers.capabilities import capabilities, host_picture_limit, is_local, why_unfit
from arcbench.providers.connection import Connection
from arcbench.providers.prices import FREE, NOTIONAL, STANDARD, Price, Rates
from arcbench.providers.provider import Traits

PLAY_FIELDS = {
    "api",
    "model",
    "wire",
    "options",
    "max_output_tokens",
    "chain",
    "compaction",
    "reasoning_fields",
    "max_pictures",
}
# Options that would change the treatment behind the harness's back, or that have a setting of their own.
RESERVED = """model input messages instructions system tools stream stream_options store include previous_response_id
    conversation truncation context_management compaction background n reasoning.context reasoning.effort
    reasoning.exclude reasoning_effort output_config.effort thinking.block_binding service_tier max_tokens
    max_output_tokens max_completion_tokens api_key thread resumption prompt truncate_prompt_tokens
""".split()  # noqa: SIM905
UNSUPPORTED = {
    "extra_body": "write its fields directly under `options`, which is the request's body",
    "extra_headers": "options are logged, and go in the request's body; for Anthropic's betas, write `betas: [...]`",
    "fallbacks": "another model would play under this one's name",
}


@dataclass(frozen=True, eq=False)
class ModelChoice:
    label: str
    params: ModelParams
    prices: Prices

    @property
    def traits(self) -> Traits:
        return provider(self.params.spoken).traits

    @cached_property
    def base_url(self) -> str:
        return (self.params.base_url or self.traits.home).removesuffix(self.traits.path_added_by_sdk)

    @property
    def is_at_vendor(self) -> bool:
        return self.base_url == self.traits.home

    @property
    def endpoint(self) -> str | None:
        return self.params.identity or (None if self.is_at_vendor else self.base_url)

    @property
    def provider(self) -> str:
        """The name of the Snakemake resource that its episodes take."""
        if self.params.offline:
            return self.params.api
        host = re.sub(r"\W", "_", urlsplit(self.base_url).netloc)
        return self.traits.vendor.lower() if self.is_at_vendor else f"at_{host}"

    @property
    def tier(self) -> str:
        if self.params.options.get("speed") == "fast":  # Anthropic's fast mode
            return "fast"
        asked = self.params.service_tier or STANDARD
        return {"auto": STANDARD, "default": STANDARD, "standard_only": STANDARD, "fast": "priority"}.get(asked, asked)

    @property
    def intent(self) -> object:
        return [self.params.model_dump(mode="json", include=PLAY_FIELDS, exclude_defaults=True), self.endpoint]

    @cached_property
    def price(self) -> Price:
        overrides = self.prices.overrides
        own = (overrides.get(self.label) or overrides.get(self.params.model) or Override()).model_dump(
            exclude_none=True
        )
        if self.params.paid:
            return Price(self.params.model, self.prices.as_of, self.params.base_url, Rates(**own))
        return Price(override=(FREE if self.params.free else NOTIONAL)._replace(**own))

    def spec(self, settings: HarnessSettings) -> ModelSpec:
        """Holds only what matters under these settings, so that changing the rest plays nothing again."""
        params, traits, memory = self.params, self.traits, settings.memory
        is_open = bool(settings.own_code)  # the user's code may begin any kind of chat
        has_usual_limit = traits.needs_output_limit or params.model.startswith(("gpt-5", "gpt-6"))
        compacts = params.compaction == "native" and (is_open or memory.context == "compact")
        max_pictures = params.max_pictures or host_picture_limit(self.base_url, params.spoken)
        return ModelSpec(
            api=params.api,
            model=params.model,
            wire=params.spoken,
            endpoint=self.endpoint,
            options=params.options,
            max_output_tokens=params.max_output_tokens or (USUAL_OUTPUT_LIMIT if has_usual_limit else None),
            chain=traits.chains and params.chain and (is_open or memory.chained),
            native_compaction=compacts and traits.compaction == "threshold",
            compacts_on_demand=compacts and traits.compaction == "on demand",
            max_pictures=max_pictures if is_open or settings.pictures_per_action else None,
            reasoning_fields=tuple(params.reasoning_fields or ()) if is_open or memory.reasoning == "kept" else (),
            player_revision=provider(params.api).revision,
        )

    def connection(self) -> Connection:
        params = self.params
        return Connection(self.base_url, self.api_key(), params.timeout, params.service_tier, params.cache_ttl)

    def api_key(self) -> str:
        params, vendor = self.params, self.traits.vendor
        if params.offline:
            return ""
        if params.base_url is None and os.environ.get(f"{vendor}_BASE_URL", "").rstrip("/") not in ("", self.base_url):
            raise ArcbenchError(
                f"{vendor}_BASE_URL is set, but an episode's endpoint is part of its key. "
                f"Write it as models.{self.label}.base_url in params.yaml, or unset it."
            )
        name = params.api_key_env or f"{vendor}_API_KEY"
        if params.api_key_env is None and not self.is_at_vendor:  # a vendor's key never leaves for another host unasked
            if not is_local(self.base_url):
                return ""
        elif not os.environ.get(name, "").strip():
            raise ArcbenchError(f"Model '{self.label}' needs an API key: set {name} in the environment.")
        key = os.environ.get(name, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ArcbenchError(f"{name} holds a line break or another character that no API key has.")
        return key

    def refusal(self, effort: str, settings: HarnessSettings) -> str | None:
        """Why this model cannot be run at this effort under this harness as their names would promise."""
        spec = self.spec(settings)
        if option := next((name for name in UNSUPPORTED if name in spec.options), None):
            return f"the option `{option}` is not supported: {UNSUPPORTED[option]}."
        if settings.pictures_per_action > (most := capabilities(spec).max_pictures):
            return (
                f"one action can show {settings.pictures_per_action} frames, and the model takes {most} pictures in a "
                "request. Give the harness fewer `frames`."
            )
        return why_unfit(spec, effort, settings.memory)

    def reserved_option(self) -> str | None:
        options = self.params.options
        given = {
            *options,
            *(f"{name}.{inner}" for name, value in options.items() if isinstance(value, dict) for inner in value),
        }
        wiped = (name for name in ("reasoning", "output_config") if not isinstance(options.get(name, {}), dict))
        return next((name for name in RESERVED if name in given), next(wiped, None))

    def missing_price(self) -> str | None:
        rates = self.price.rates(self.tier)
        if self.price.rates().input is None or self.price.rates().output is None:
            return (
                f"no price is known for {self.params.model}. Add `prices.overrides.{self.label}: "
                f"{{input: ..., output: ...}}` "
                "(dollars per million tokens), or `free: true` to a model that costs nothing."
            )
        if rates.output is None:
            return f"no price is known for the tier '{self.tier}' on {self.prices.as_of}. Check service_tier."
        long_cache = self.params.options.get("prompt_cache_options")
        asks_long = isinstance(long_cache, dict) and long_cache.get("ttl") == "12h"
        if rates.cache_write_long is None and (
            asks_long or (self.traits.takes_cache_ttl and self.params.cache_ttl == "1h")
        ):
            return f"long-lived cache writes have no known price. Add `prices.overrides.{self.label}.cache_write_long`."
        return None
