"""Open the model that a spec names."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pkgutil import resolve_name

from arcbench.core.conversation import Model
from arcbench.core.spec import DEFAULT_EFFORT, ModelSpec
from arcbench.providers.connection import Connection

# By name, since importing an SDK takes a second or more.
ADAPTERS = {
    "openai-responses": "arcbench.providers.apis.openai_responses:ResponsesModel",
    "anthropic-messages": "arcbench.providers.apis.anthropic_messages:MessagesModel",
    "openai-chat": "arcbench.providers.apis.openai_chat:ChatModel",
}


@contextmanager
def connect(spec: ModelSpec, effort: str, connection: Connection) -> Iterator[Model]:
    with ExitStack() as stack:
        if spec.api == "offline":
            from arcbench.offline.player.explorer import Player
            from arcbench.offline.server import StandIn

            root = stack.enter_context(StandIn(Player())).url
            connection = replace(connection, base_url=root if spec.wire == "anthropic-messages" else f"{root}/v1")
        model = resolve_name(ADAPTERS[spec.wire])(spec, None if effort == DEFAULT_EFFORT else effort, connection)
        stack.callback(model.transport.client.close)
        yield model
