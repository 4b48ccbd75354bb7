"""How far an episode has come and what it has cost, event by event."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from arcbench.core.conversation import tokens_written
from arcbench.core.events import End, Event, Failure, Outcome, Reply, Request, Step, Usage
from arcbench.core.spec import EpisodeSpec
from arcbench.providers.prices import STANDARD, Price

FIRST_OUTPUT_GUESS = 2_000
BILL_TOLERANCE, LEAST_BILL_GAP = 0.05, 0.001  # a share, and dollars


class Guess(NamedTuple):
    usage: Usage
    usd: float


@dataclass
class Tally:
    prices: Mapping[str | None, Price] = field(default_factory=dict)  # under None, the study's model's
    levels_completed: int = 0
    actions: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    metered_usd: float = 0
    unmetered_usd: float = 0  # an estimate, for calls that never returned their usage or have no known rate
    stated_usd: float = 0  # the server's own bills, where it states them
    compared_usd: float = 0  # ours for the same calls
    miscounted: int = 0  # passes with a part larger than its whole, which only format 1 holds
    served_model: str = ""
    unpriced: Usage | None = None
    outcome: Outcome | None = None
    failure: Failure | None = None  # if nothing has happened since
    in_flight: dict[int | None, Guess] = field(default_factory=dict)  # by call
    _metered: int = 0
    _tiers: dict[str | None, str] = field(default_factory=dict)

    @property
    def usd(self) -> float:
        """What counts against the limits."""
        return self.metered_usd + self.unmetered_usd + max(0, self.stated_usd - self.compared_usd)

    def summary(self, spec: EpisodeSpec) -> str:
        tokens = f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out"
        progress = f"{self.levels_completed} of {len(spec.game.baselines)} levels, {self.actions:,} actions"
        return f"{progress}, {tokens}, {self.dollars(spec)}"

    def dollars(self, spec: EpisodeSpec, running: bool = True) -> str:
        if not self.prices or self.unpriced:
            return "price unknown"
        in_flight = sum(guess.usd for guess in self.in_flight.values()) if running else 0
        bound = "at least " if self.unmetered_usd - in_flight > 1e-9 else ""
        caveat = " (notional; not a language model)" if spec.model.offline else ""
        return f"{bound}${self.metered_usd:,.2f}{caveat}"

    def of(self, events: Iterable[Event]) -> Self:
        for event in events:
            self.add(event)
        return self

    def add(self, event: Event) -> None:
        self.failure = event if isinstance(event, Failure) else None
        if isinstance(event, Step):
            self.levels_completed, self.actions = event.levels_completed, event.turn
        elif isinstance(event, End):
            self.outcome = event.outcome
        elif isinstance(event, Request):
            self._open(event)
        elif isinstance(event, Reply | Failure):
            self._close(event)

    def tier_of(self, model: str | None = None) -> str:
        """The one that served the model's last call."""
        return self._tiers.get(model, STANDARD)

    def _open(self, request: Request) -> None:
        """Until its bill comes, a call counts at a guess."""
        self.calls += 1
        output = self.output_tokens // self._metered if self._metered else FIRST_OUTPUT_GUESS
        guess = Usage(
            input_tokens=request.estimated_tokens, output_tokens=output, tier=self.tier_of(request.other_model)
        )
        self.in_flight[request.call] = Guess(guess, self._estimate(guess, request.other_model))
        self.unmetered_usd += self.in_flight[request.call].usd

    def _close(self, answer: Reply | Failure) -> None:
        """Put the bill in place of the guess or, with no bill, raise the guess to what came back."""
        guess, model = self.in_flight.pop(answer.call, None), answer.other_model
        self.unmetered_usd -= guess.usd if guess else 0
        before = self.metered_usd + self.unmetered_usd
        if answer.usage is None and guess:
            output = max(guess.usage.output_tokens, output_in_hand(answer))
            self.unmetered_usd += self._estimate(guess.usage.__replace__(output_tokens=output), model)
        self._metered += bool(answer.usage)
        for usage in answer.usage or ():
            self.miscounted += usage.whole() is not usage
            self._bill(usage.whole(), model)
        if answer.stated_usd is not None:
            self.stated_usd += answer.stated_usd
            self.compared_usd += self.metered_usd + self.unmetered_usd - before
        if isinstance(answer, Reply) and model is None:
            self.served_model = answer.served_model or self.served_model

    def _estimate(self, guess: Usage, model: str | None) -> float:
        return sum(self.prices[model].cost(guess) or ()) if self.prices else 0

    def _bill(self, usage: Usage, model: str | None) -> None:
        self.input_tokens += usage.input_tokens
        self.output_tokens += usage.output_tokens
        if not self.prices:
            return
        if (cost := self.prices[model].cost(usage)) is None:
            self.unpriced = usage
            self.unmetered_usd += self.prices[model].most(usage.input_tokens, usage.output_tokens, usage.tier)
        else:
            self.metered_usd += sum(cost)
            self._tiers[model] = usage.tier


def output_in_hand(answer: Reply | Failure) -> int:
    if isinstance(answer, Failure):
        return answer.estimated_tokens or (output_in_hand(held) if (held := answer.held) else 0)
    written = " ".join([answer.reasoning, answer.text, *(call.arguments for call in answer.tool_calls)])
    return max(tokens_written(written), answer.estimated_tokens or 0)


def is_dearer(bill: float, other: float) -> bool:
    """By more than rounding explains."""
    return bill - other > max(LEAST_BILL_GAP, other * BILL_TOLERANCE)
