"""All that a real call to one model needs."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

from arcbench.config.models import ModelChoice
from arcbench.config.params import Accept
from arcbench.core.conversation import Conversation, Json, Picture
from arcbench.core.spec import ModelSpec
from arcbench.providers.apis import provider
from arcbench.providers.provider import Provider


def no_model() -> Provider:
    raise AssertionError("a tape that cannot go live makes no call")


@dataclass(frozen=True)
class Service:
    model: Callable[[], Provider] = no_model  # opened on first use: a replay needs no SDK and no key
    prepare: Callable[[Sequence[Picture]], None] = lambda pictures: None  # the journal's last word before a call
    afford: Callable[[Conversation], None] = lambda conversation: None
    other_arms: Callable[[str], str | None] = lambda served_model: None
    accept: Accept = field(default_factory=Accept)
    secret: str = ""
    retries: int = 12
    retry_wait: float = 2
    needs_probe: bool = False
    after_rejection: bool = False  # the user asked for another try

    @classmethod
    def of(
        cls,
        choice: ModelChoice,
        spec: ModelSpec,
        effort: str,
        opened: ExitStack,
        record: Callable[[Json], None] | None = None,
    ) -> Self:
        params, connection = choice.params, replace(choice.connection(), record=record)
        return cls(
            cache(lambda: opened.enter_context(closing(provider(spec.api)(spec, effort, connection)))),
            accept=params.accept,
            secret=connection.api_key,
            retries=params.retries,
            retry_wait=params.retry_wait,
            needs_probe=choice.traits.needs_probe,
        )
