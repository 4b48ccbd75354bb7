"""What a journal or a log says of itself."""

from importlib.metadata import version

import msgspec

from arcbench.core.errors import ArcbenchError
from arcbench.core.spec import EpisodeSpec

FORMAT = 2  # raise it with any event, field or spec that the release before could not read
PACKAGES = ("arcbench", "arcengine", "openai", "anthropic")


class NewerRelease(ArcbenchError):
    """Not damage: whatever holds it must stay where it is, and must not be bought again."""

    def __init__(self, where: object, sign: str) -> None:
        super().__init__(f"{where} is from a newer release ({sign}), and was left as it is. Upgrade arcbench.")


def require_known_format(found: object, where: object) -> None:
    if isinstance(found, int) and found > FORMAT:
        raise NewerRelease(where, f"it has format {found}, and this one reads up to {FORMAT}")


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
    def parse(cls, text: bytes, where: object) -> "Header":
        require_known_format(msgspec.json.decode(text, type=dict).get("format"), where)
        return msgspec.json.decode(text, type=cls)
