"""The offline player, which is not a language model, behind a stand-in server for the API that `wire` names."""

from contextlib import ExitStack, closing
from dataclasses import replace

from arcbench.core.conversation import Conversation
from arcbench.core.events import Reply
from arcbench.core.spec import ModelSpec
from arcbench.offline.player import REVISION
from arcbench.providers.apis import provider
from arcbench.providers.connection import Connection
from arcbench.providers.provider import Provider, Traits


class Api(Provider):
    traits, revision = Traits(), REVISION

    def __init__(self, spec: ModelSpec, effort: str, connection: Connection) -> None:
        from arcbench.offline.player.explorer import Player
        from arcbench.offline.server import StandIn

        self._opened, spoken = ExitStack(), provider(spec.wire)
        server = self._opened.enter_context(StandIn(Player()))
        connection = replace(connection, base_url=f"{server.url}/v1".removesuffix(spoken.traits.path_added_by_sdk))
        self._client = self._opened.enter_context(closing(spoken(spec, effort, connection)))

    def reply(self, conversation: Conversation) -> Reply:
        return self._client.reply(conversation)

    def reread(self, conversation: Conversation, kept: str) -> Reply:
        return self._client.reread(conversation, kept)

    def close(self) -> None:
        self._opened.close()
