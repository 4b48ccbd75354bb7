"""How a model is reached. Nothing here can change play, so none of it is in an episode's key."""

from collections.abc import Callable
from dataclasses import dataclass, field

from arcbench.core.conversation import Json


@dataclass(frozen=True)
class Connection:
    base_url: str
    api_key: str = field(default="", repr=False)
    timeout: float = 3600
    service_tier: str | None = None
    cache_ttl: str = "1h"
    record: Callable[[Json], None] | None = None  # is given each request with its answer, and no header
