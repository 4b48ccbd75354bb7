"""What a model can do, by its id, as its vendor documents it. A model that is not listed is taken on trust."""

import re
from dataclasses import dataclass, replace
from functools import cache
from urllib.parse import urlsplit

from arcbench.core.errors import suggest
from arcbench.core.settings import MemorySettings
from arcbench.core.spec import DEFAULT_EFFORT, ModelSpec

UP_TO_XHIGH = ("none", "low", "medium", "high", "xhigh")
LOW_TO_MAX = ("low", "medium", "high", "xhigh", "max")
EFFORTS = ("none", "minimal", *LOW_TO_MAX)


@dataclass(frozen=True)
class Capabilities:
    efforts: tuple[str, ...] = EFFORTS
    keeps_reasoning: bool = True
    binds_reasoning: bool = False  # reasoning is valid only while nothing before it changes
    instructions_come_last: bool = False
    bills_cache_writes: bool = False  # though nobody asked for them
    clears_thinking: bool = False  # at each user message, unless asked to keep it
    max_pictures: int = 1_500
    max_request_bytes: int = 512_000_000
    unusable: str = ""  # why, if it is


OPENAI = {
    r"gpt-[34]": Capabilities((), keeps_reasoning=False),
    r"o\d|gpt-5(\.[0-3])?(-|$)": Capabilities(
        ("none", "minimal", "low", "medium", "high", "xhigh"), keeps_reasoning=False
    ),
    r"gpt-5\.[45]": Capabilities(UP_TO_XHIGH),
    r"gpt-5\.6|gpt-6-(sol|luna)|gpt-6\.1-terra": Capabilities((*UP_TO_XHIGH, "max"), bills_cache_writes=True),
    r"gpt-6-astra|gpt-6\.1-sol": Capabilities(LOW_TO_MAX, bills_cache_writes=True),
    r"gpt-6\.[2-9]|gpt-[7-9]": Capabilities(
        LOW_TO_MAX, binds_reasoning=True, instructions_come_last=True, bills_cache_writes=True
    ),
}
CLAUDE = Capabilities(LOW_TO_MAX, max_pictures=600, max_request_bytes=32_000_000)
ANTHROPIC = {
    r"claude-(3|\w+-4(-[015])?(-\d{8})?$)": replace(CLAUDE, unusable="it has no adaptive thinking"),
    r"claude-\w+-4-6": replace(CLAUDE, efforts=("low", "medium", "high", "max")),
    r"claude-(opus-4-[78]|\w+-5(-\d{8})?$)": CLAUDE,
    r"claude-": replace(CLAUDE, binds_reasoning=True),
}
AZURE = re.compile(r"\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$")
AZURE_PICTURES = 50  # on its OpenAI endpoints


def is_openais(model_id: str) -> bool:
    return bool(re.match(r"o\d|gpt-\d", model_id))


def is_local(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def host_picture_limit(url: str, api: str) -> int | None:
    """Where a host takes fewer in a request than the model's maker does."""
    return AZURE_PICTURES if AZURE.search(urlsplit(url).hostname or "") and api != "anthropic-messages" else None


def capabilities(model: ModelSpec) -> Capabilities:
    known = _look_up(model.wire, model.model)
    return replace(known, max_pictures=model.max_pictures) if model.max_pictures else known


def why_unfit(model: ModelSpec, effort: str, memory: MemorySettings) -> str | None:
    """Why this model cannot be run at this effort with this memory, as their names would promise."""
    able = capabilities(model)
    if able.unusable:
        return f"{model.model} is not supported: {able.unusable}."
    if effort not in (DEFAULT_EFFORT, *able.efforts):
        return f"{model.model} has no effort '{effort}'. {suggest(effort, [*able.efforts, DEFAULT_EFFORT])}"
    if memory.reasoning == "kept" and not able.keeps_reasoning:
        return f"{model.model} cannot keep reasoning between turns on {model.wire}. Use another API or harness."
    if memory.reasoning == "kept" and memory.context == "truncate" and able.binds_reasoning:
        return (
            f"{model.model} binds reasoning to an unchanged history, so truncation would void the reasoning "
            "that this harness claims to keep. Use a harness that compacts."
        )
    return None


@cache
def _look_up(api: str, model_id: str) -> Capabilities:
    # Routers and clouds write claude-opus-5-5 as anthropic/claude-opus-5.5:beta or us.anthropic.claude-opus-5-5-v1:0.
    name = re.sub(r"^.*(/|anthropic\.)|(-v\d+)?([:@].*)?$", "", model_id.lower())
    name = name.replace(".", "-") if name.startswith("claude-") else name
    default = CLAUDE if api == "anthropic-messages" else Capabilities()
    found = next((known for pattern, known in (OPENAI | ANTHROPIC).items() if re.match(pattern, name)), default)
    if api == "openai-chat" and is_openais(model_id):  # OpenAI's own Chat Completions returns no reasoning
        return replace(found, keeps_reasoning=False)
    return replace(found, clears_thinking=model_id.lower().startswith("glm-"))  # by Z.ai's own ids, not a router's
