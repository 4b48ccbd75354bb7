"""A few real turns of a built-in game, through all that a long episode would meet."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from threading import Lock

from arcbench.agents.composed.harness import Harness
from arcbench.agents.composed.settings import Settings
from arcbench.check.pairs import Pair
from arcbench.config.plan import Name
from arcbench.core.conversation import Conversation, Input, Json, Sender
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Event, Mark, Reply
from arcbench.environments.arc.benchmark import Arc
from arcbench.runtime.caller import Callers
from arcbench.runtime.episode import Episode
from arcbench.runtime.loop import run_episode
from arcbench.runtime.memory import MISSED_COMPACTIONS
from arcbench.runtime.probe import PROBE_TOKENS
from arcbench.runtime.service import Service
from arcbench.runtime.spending import dearest_cost, require_true_prices
from arcbench.runtime.tape import Tape
from arcbench.store.header import Header
from arcbench.store.journal import Journal
from arcbench.store.project import Project
from arcbench.store.tally import Tally

GAME = "door"
SHORT = {"frames": 1, "level_budget": None, "game_budget": 100}
SHORT_FOR_AGENTS = {"game_budget": 3}
TURNS_BEFORE_SHRINKING = 2
LEAST_THRESHOLD = 1_000  # tokens, at which OpenAI will compact
LEAST_OUTPUT = 1_000  # tokens; a lower limit would only buy replies that are cut
MODEST_OUTPUT = 8_000  # tokens, for a model with no limit set: a server refuses one above its own
MOST_RETRIES = 2


class OutOfMoney(ArcbenchError):
    pass


class Trial:
    def __init__(self, project: Project, pair: Pair, usd: float, record: Callable[[Json], None] | None) -> None:
        self.plan, self.pair, self.usd, self.record = project.plan, pair, usd, record
        self.models = self.plan.models_of(pair.model, pair.harness)
        self.choice, self.settings = self.models[None], self.plan.harnesses[pair.harness].settings
        self.is_composed = isinstance(self.settings, Settings)
        spec = self.plan.spec(Name(pair.model, pair.effort, pair.harness, GAME), Arc().task(GAME, None))
        short = spec.harness.settings | (SHORT if self.is_composed else SHORT_FOR_AGENTS)
        self.spec = spec.__replace__(harness=spec.harness.__replace__(settings=short))
        self.began = datetime.now(UTC)
        self.journal = project.store.root / "checks" / f"{pair.key}.{self.began:%Y%m%dT%H%M%S%f}.jsonl"
        self.tally = Tally(project.prices_of(spec, pair.model))
        self.events: list[Event] = []
        self.picture_tokens: int | None = None
        self.error: ArcbenchError | None = None
        self._one_at_a_time = Lock()  # so that each call knows the money that is left

    def run(self) -> None:
        try:
            self.plan.check_ready(self.pair.model, self.pair.harness)
            with ExitStack() as self._opened:
                self._journal = self._opened.enter_context(Journal(self.journal, Header.new(self.spec)))
                tape = Tape(append=self._journal.append, watch=self._note)
                self._callers = Callers(tape, self._service)
                run_episode(self.spec, Arc().environment(GAME), self, tape, self._play if self.is_composed else None)
            require_true_prices(self.tally, self.choice)
        except ArcbenchError as error:
            self.error = error

    def reply(self, conversation: Conversation) -> Reply:
        with self._one_at_a_time:
            conversation = self._affordable(conversation)
            reply = self._callers.reply(conversation)
        if reply.stop == "cut" and conversation.purpose != "probe" and conversation.max_output_tokens:
            raise OutOfMoney(f"the money left allowed {conversation.max_output_tokens:,} output tokens, too few")
        return reply

    def seen[T](self, kind: type[T]) -> list[T]:
        return [event for event in self.events if isinstance(event, kind)]

    def _play(self, episode: Episode) -> None:
        with Harness(episode) as harness:
            harness.start_context()
            if pictures := harness.chat.context.pictures:
                self._weigh(Input(["Say OK."]), Input(["Say OK.", pictures[0]]))
            for _ in range(TURNS_BEFORE_SHRINKING):
                if not episode.over:
                    harness.take_turn()
            self._force_shrinking(harness)

    def _force_shrinking(self, harness: Harness) -> None:
        context, memory, begun = harness.chat.context, harness.chat.memory, len(self.events)
        threshold, limit = context.compact_at, memory.limit
        context.compact_at, memory.limit = threshold and LEAST_THRESHOLD, 0
        for _ in range(MISSED_COMPACTIONS + 1):
            if not harness.episode.over and not any(isinstance(event, Mark) for event in self.events[begun:]):
                harness.take_turn()
        # The server compacts after its answer, so no request has followed that yet.
        if context.compact_at and not harness.episode.over:
            context.compact_at, memory.limit = threshold, limit
            harness.take_turn()

    def _weigh(self, *messages: Input) -> None:
        """Some servers drop a picture with no error."""
        probes = (Conversation("Answer.", [each], purpose="probe", max_output_tokens=PROBE_TOKENS) for each in messages)
        without, with_picture = (self.reply(probe).context_tokens for probe in probes)
        self.picture_tokens = with_picture - without if without and with_picture else None

    def _service(self, sender: Sender) -> Service:
        model, effort = self.spec.model_named(sender.model), sender.effort or self.spec.effort
        service = Service.of(self.models[sender.model], model, effort, self._opened, self.record)
        retries = min(service.retries, MOST_RETRIES)
        return replace(service, prepare=self._journal.prepare_call, afford=self._afford, retries=retries)

    def _affordable(self, conversation: Conversation) -> Conversation:
        """With the output limit that the money allows, where the model's own is dearer."""
        model = self.spec.model_named(conversation.sender.model)
        highest = model.output_limit(conversation) or MODEST_OUTPUT
        while not self._fits(conversation) and (limit := model.longest_output(conversation)) > LEAST_OUTPUT:
            if conversation.max_output_tokens not in (None, limit):  # this request has a least limit of its own
                break
            conversation = replace(conversation, max_output_tokens=max(LEAST_OUTPUT, min(highest, limit * 3 // 4)))
        return conversation

    def _fits(self, conversation: Conversation) -> bool:
        name = conversation.sender.model
        dearest = dearest_cost(conversation, self.spec.model_named(name), self.models[name], self.tally)
        return not self.models[name].params.paid or self.tally.usd + dearest <= self.usd

    def _afford(self, conversation: Conversation) -> None:
        require_true_prices(self.tally, self.choice)
        if not self._fits(conversation):
            raise OutOfMoney(f"its next call could cost more than the ${max(0, self.usd - self.tally.usd):,.2f} left")

    def _note(self, event: Event) -> None:
        self.events.append(event)
        self.tally.add(event)
