"""A few real turns of a built-in game, through all that a long episode would meet."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

from arcbench.agents.composed.harness import Harness
from arcbench.check.pairs import Pair
from arcbench.config.plan import game_spec
from arcbench.core.conversation import Conversation, Input, Json
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Event, Mark, Reply
from arcbench.core.spec import EpisodeSpec
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.engine import EngineGame
from arcbench.providers.connect import connect
from arcbench.runtime.caller import Caller, Service
from arcbench.runtime.loop import start_play, take_turn
from arcbench.runtime.memory import MISSED_COMPACTIONS
from arcbench.runtime.probe import PROBE_TOKENS
from arcbench.runtime.spending import dearest_cost, require_true_prices
from arcbench.runtime.tape import Tape
from arcbench.store.header import Header
from arcbench.store.journal import Journal
from arcbench.store.project import Project
from arcbench.store.tally import Tally

GAME = "door"
SHORT = {"frames": 1, "level_budget": None, "game_budget": 100}
TURNS_BEFORE_SHRINKING = 2
LEAST_THRESHOLD = 1_000  # tokens, at which OpenAI will compact
LEAST_OUTPUT = 1_000  # tokens; a lower limit would only buy replies that are cut
MODEST_OUTPUT = 8_000  # tokens, for a model with no limit set: a server refuses one above its own
MOST_RETRIES = 2


class OutOfMoney(ArcbenchError):
    pass


class Trial:
    def __init__(self, project: Project, pair: Pair, usd: float, record: Callable[[Json], None] | None) -> None:
        self.pair, self.usd, self.record = pair, usd, record
        self.choice, harness = project.plan.models[pair.model], project.plan.harnesses[pair.harness]
        self.plan, self.settings, self.game = project.plan, harness.settings, find_games()[GAME]
        self.spec = EpisodeSpec(
            model=self.choice.spec(harness.settings),
            effort=pair.effort,
            harness=harness.spec.__replace__(settings=harness.spec.settings | SHORT),
            game=game_spec(self.game),
        )
        self.began = datetime.now(UTC)
        self.journal = project.store.root / "checks" / f"{pair.key}.{self.began:%Y%m%dT%H%M%S%f}.jsonl"
        self.tally = Tally(self.choice.price)
        self.events: list[Event] = []
        self.picture_tokens: int | None = None
        self.error: ArcbenchError | None = None

    def run(self) -> None:
        try:
            self.plan.check_ready(self.pair.model, self.pair.harness)
            with ExitStack() as stack:
                journal = stack.enter_context(Journal(self.journal, Header.new(self.spec)))
                tape = Tape(append=journal.append, watch=self._note)
                self._caller = Caller(tape, self._line(stack, journal))
                play = start_play(self.spec, EngineGame(self.game), tape)
                self._play(stack.enter_context(Harness(self.spec, play, tape, self)))
            require_true_prices(self.tally, self.choice)
        except ArcbenchError as error:
            self.error = error

    def reply(self, conversation: Conversation) -> Reply:
        """With the output limit that the money allows, where the model's own is dearer."""
        lower = self.spec.model.output_limit(conversation) or MODEST_OUTPUT
        while not self._fits(conversation) and (limit := self.spec.model.longest_output(conversation)) > LEAST_OUTPUT:
            if conversation.max_output_tokens not in (None, limit):  # this request has a least limit of its own
                break
            conversation = replace(conversation, max_output_tokens=max(LEAST_OUTPUT, min(lower, limit * 3 // 4)))
        reply = self._caller.reply(conversation)
        if reply.stop == "cut" and conversation.purpose != "probe" and conversation.max_output_tokens:
            raise OutOfMoney(f"the money left allowed {conversation.max_output_tokens:,} output tokens, too few")
        return reply

    def seen[T](self, kind: type[T]) -> list[T]:
        return [event for event in self.events if isinstance(event, kind)]

    def _play(self, harness: Harness) -> None:
        harness.start_context()
        if pictures := harness.context.pictures:
            self._weigh(Input(["Say OK."]), Input(["Say OK.", pictures[0]]))
        for _ in range(TURNS_BEFORE_SHRINKING):
            if not harness.play.outcome:
                take_turn(harness)
        self._force_shrinking(harness)

    def _force_shrinking(self, harness: Harness) -> None:
        context, memory, begun = harness.context, harness.memory, len(self.events)
        threshold, limit = context.compact_at, memory.limit
        context.compact_at, memory.limit = threshold and LEAST_THRESHOLD, 0
        for _ in range(MISSED_COMPACTIONS + 1):
            if not harness.play.outcome and not any(isinstance(event, Mark) for event in self.events[begun:]):
                take_turn(harness)
        if (
            context.compact_at and not harness.play.outcome
        ):  # the server compacted after its answer, so no request has followed that yet
            context.compact_at, memory.limit = threshold, limit
            take_turn(harness)

    def _weigh(self, *messages: Input) -> None:
        """Some servers drop a picture with no error."""
        probes = (Conversation("Answer.", [each], purpose="probe", max_output_tokens=PROBE_TOKENS) for each in messages)
        without, with_picture = (self.reply(probe).context_tokens for probe in probes)
        self.picture_tokens = with_picture - without if without and with_picture else None

    def _line(self, stack: ExitStack, journal: Journal) -> Service:
        spec, connection = self.spec, replace(self.choice.connection(), record=self.record)
        line = Service.of(self.choice, cache(lambda: stack.enter_context(connect(spec.model, spec.effort, connection))))
        return replace(line, prepare=journal.prepare_call, afford=self._afford, retries=min(line.retries, MOST_RETRIES))

    def _fits(self, conversation: Conversation) -> bool:
        dearest = dearest_cost(conversation, self.spec.model, self.tally, self.choice.tier)
        return not self.choice.params.paid or self.tally.usd + dearest <= self.usd

    def _afford(self, conversation: Conversation) -> None:
        require_true_prices(self.tally, self.choice)
        if not self._fits(conversation):
            raise OutOfMoney(f"its next call could cost more than the ${max(0, self.usd - self.tally.usd):,.2f} left")

    def _note(self, event: Event) -> None:
        self.events.append(event)
        self.tally.add(event)
