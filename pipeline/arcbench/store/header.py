"""What a journal or a log says of itself."""

from importlib.metadata import version

import msgspec

from arcbench.core.errors import ArcbenchError
from arcbench.core.spec import EpisodeSpec

FORMAT = 2
PACKAGES = ("arcbench", "arcengine", "openai", "anthropic")


class Header(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    key: str
    spec: EpisodeSpec
    versions: dict[str, str]
    intent: str = ""  # a hash of the user's own settings: when it stays and the key changes, an upgrade did that
    continues: str | None = None  # the SHA-256 of a log that an outage ended; this one holds all its calls too

    @classmethod
    def new(cls, spec: EpisodeSpec, intent: str = "") -> "Header":
        versions = {package: version(package) for package in PACKAGES}
        return cls(format=FORMAT, key=spec.key, spec=spec, versions=versions, intent=intent)

    @classmethod
    def parse(cls, text: bytes) -> "Header":
        found = msgspec.json.decode(text, type=dict).get("format")
        if isinstance(found, int) and found > FORMAT:
            raise ArcbenchError(
                f"An episode is stored in format {found}, and this arcbench reads up to {FORMAT}. Upgrade it."
            )
        return msgspec.json.decode(text, type=cls)
