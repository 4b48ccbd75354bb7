"""Whether a reply may be acted on. One that is the service's doing, or is not understood, never becomes a move."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from arcbench.config.params import Accept
from arcbench.core.conversation import Conversation, Input, Output, Turn, is_result, is_user_message
from arcbench.core.events import Reply
from arcbench.providers.failures import CallFailed, unusable

LOST_TOKENS = 128  # billed as visible, in a reply that shows nothing
WORDS_PER_TOKEN = 8  # far more than any tokenizer packs into one
LEAST_REASONING = 64  # tokens; less is lost in the markup around it
FRAME_NUMBERS = 4_000
VISIBLE_REASONING = (
    "the server puts reasoning in the visible text, so it can be neither kept nor discarded. "
    "Start it with a reasoning parser (vLLM: --reasoning-parser; llama.cpp: --reasoning-format deepseek)"
)


class Counted(NamedTuple):
    """A request whose size the server gave."""

    turns: Sequence[Turn]
    tokens: int


class FrameRate(NamedTuple):
    """What lists of numbers cost on this server, by its count of a first request that held little else."""

    per_number: float = 0
    per_character: float = 0

    @classmethod
    def of(cls, first: Conversation, tokens: int) -> "FrameRate":
        text = "".join(turn.text for turn in first.turns)
        if first.tools or first.pictures or (numbers := text.count(", ")) < FRAME_NUMBERS:
            return cls()
        tokens = max(0, tokens - len(first.system))
        return cls(tokens / numbers, tokens / len(text))

    def at_least(self, text: str) -> float:
        return 0.95 * min(self.per_number * text.count(", "), self.per_character * len(text))


class Judge:
    def __init__(self, accept: Accept, other_arms: Callable[[str], str | None]) -> None:
        """`other_arms` is given the served model, and says so if the episodes that it is compared with had another."""
        self.accept, self.other_arms = accept, other_arms
        self.served_model = ""
        self._last: dict[str | None, Counted] = {}  # by chat
        self._frames = FrameRate()

    def note(self, conversation: Conversation, reply: Reply) -> None:
        """Given each reply that was acted on, past or new."""
        if reply.served_model not in ("", *self.accept.served_models):
            self.served_model = reply.served_model
        if reply.compactions:
            self._last.pop(conversation.sender.chat, None)
        elif reply.context_tokens:
            if len(conversation.turns) == 1:
                self._frames = FrameRate.of(conversation, reply.context_tokens)
            self._last[conversation.sender.chat] = Counted(conversation.turns, reply.context_tokens)

    def passed(self, conversation: Conversation, reply: Reply) -> Reply:
        """The reply as the harness should take it. Raises CallFailed, with the reply inside."""
        reply = self._with_known_stop(reply)
        self._check_model(reply)
        if reply.treatment == ("discarded" if conversation.keep_reasoning else "kept"):
            raise unusable("rejected", "the server did not treat earlier reasoning as the harness says", reply)
        if "</think>" in reply.text and reply.reasoning.strip() in reply.text:
            raise unusable("rejected", VISIBLE_REASONING, reply)
        if reply.is_blank and reply.stop in ("done", "cut"):
            reply = explained_blank(conversation, reply)
        return self._with_sound_counts(conversation, reply)

    def _with_known_stop(self, reply: Reply) -> Reply:
        if reply.stop == "blocked":
            raise unusable("rejected", f"the service blocked the reply by its policy ({reply.stop_details})", reply)
        if reply.stop != "unknown":
            return reply
        if reply.stop_details in self.accept.finish_reasons:
            return reply.__replace__(stop="done")
        problem = f"the reply stopped with {reply.stop_details!r}, which arcbench does not know"
        raise held(reply, problem, "that means that the model finished", f"finish_reasons: [{reply.stop_details}]")

    def _check_model(self, reply: Reply) -> None:
        served = reply.served_model
        if served in ("", *self.accept.served_models):
            return
        changed = self.served_model not in ("", served)
        problem = f"the served model changed from {self.served_model} to {served}" if changed else None
        if problem := problem or self.other_arms(served):
            raise held(reply, problem, "the two are one model", f"served_models: [{served}]")

    def _with_sound_counts(self, conversation: Conversation, reply: Reply) -> Reply:
        problem = reply.odd_counts and f"the server's token counts do not add up ({reply.odd_counts})"
        if reply.context_tokens and not reply.compactions and conversation.purpose != "probe":
            added, growth = self._growth(conversation, reply)
            problem = cut_prompt(conversation, added, growth, reply) or missing_reasoning(added, growth, reply)
            if reply.treatment == "kept" and not self._shows_reasoning(added, growth):
                reply = reply.__replace__(treatment="unverified")
        if not problem:
            return reply
        if not self.accept.odd_counts:
            raise held(reply, problem, "only the server's counts are at fault", "odd_counts: true")
        treatment = "unverified" if reply.odd_counts is None else reply.treatment
        claimed = sum(each.output_tokens for each in reply.usage or ()) or reply.estimated_tokens
        reply = reply.__replace__(usage=None, context_tokens=0, estimated_tokens=claimed)
        return reply.__replace__(odd_counts=problem, treatment=treatment)

    def _growth(self, conversation: Conversation, reply: Reply) -> tuple[Sequence[Turn], int]:
        """The turns and the tokens that a request adds to the last one; all of them, if it does not continue that."""
        turns, last = conversation.turns, self._last.get(conversation.sender.chat)
        if (
            last
            and len(turns) > len(last.turns)
            and all(turns[at] is last.turns[at] for at in (0, len(last.turns) - 1))
        ):
            added, was_in_tool_loop = turns[len(last.turns) :], is_result(last.turns[-1])
            # A chat template may drop a tool loop's reasoning at the next user message, which the probe looks into.
            if not (was_in_tool_loop and reply.treatment == "unverified" and any(map(is_user_message, added))):
                return added, reply.context_tokens - last.tokens
        return [turn for turn in turns if isinstance(turn, Input)], reply.context_tokens

    def _shows_reasoning(self, added: Sequence[Turn], growth: int) -> bool:
        """The echo of a setting is there on first turns too, so the prompt must also have grown by the last output."""
        if not (output := output_with_reasoning(added)):
            return True
        frames = sum(self._frames.at_least(turn.text) for turn in added if isinstance(turn, Input))
        return growth - frames >= 0.95 * output


def explained_blank(conversation: Conversation, reply: Reply) -> Reply:
    """A reply with no text and no call is the model's doing only if the bill shows that the model made it."""
    if conversation.purpose in ("compaction", "probe") and (reply.usage or reply.compactions):
        return reply
    if reply.compactions and reply.stop == "done":
        raise unusable("transient", "the server compacted but did not answer", reply)
    if reply.usage is None:
        is_probe, is_cut = conversation.purpose == "probe", reply.stop == "cut"
        if (is_probe and is_cut) or (reply.reasoning and (is_probe or is_cut)):
            return reply
        raise unusable("transient", "the reply is empty, and the server counted no tokens", reply)
    last = reply.usage[-1]
    visible = last.output_tokens - last.reasoning_tokens
    all_may_be_reasoning = reply.reasoning and not last.reasoning_tokens  # some servers do not count it apart
    lost = reply.stop == "done" and visible > LOST_TOKENS and not all_may_be_reasoning
    in_tool_loop = bool(conversation.tools) and conversation.purpose == "play" and reply.stop == "done"
    # Models do end their turn with nothing after a tool result, and would again if asked the same.
    if lost or not (last.output_tokens or (in_tool_loop and conversation.ends_in_result)):
        raise unusable("transient", f"the reply is empty, and the server counted {last.output_tokens:,} tokens", reply)
    return reply.__replace__(stop="empty") if in_tool_loop else reply


def cut_prompt(conversation: Conversation, added: Sequence[Turn], growth: int, reply: Reply) -> str | None:
    inputs = [turn for turn in added if isinstance(turn, Input)]
    if growth > sum(len(turn.text) for turn in inputs) // WORDS_PER_TOKEN:  # spares counting the words
        return None
    words = sum(turn.words for turn in inputs)
    if growth > words // WORDS_PER_TOKEN:
        return None
    if reply.context_tokens > len(conversation.system) + sum(
        len(each.text) + each.tokens for each in conversation.turns
    ):
        return None  # more than the whole prompt can take, so nothing is missing
    return (
        f"the server seems to cut the prompt short: it counted {reply.context_tokens:,} tokens, only {growth:,} of "
        f"them for {words:,} new words. Give it a larger window (Ollama: num_ctx). The moves so far may have been made "
        "on a cut prompt too; a new `identity` starts afresh"
    )


def missing_reasoning(added: Sequence[Turn], growth: int, reply: Reply) -> str | None:
    output = output_with_reasoning(added)
    if reply.treatment != "kept" or growth >= output / 2:
        return None
    return (
        f"earlier reasoning must be kept, but the prompt did not grow with it ({growth:,} tokens more, after "
        f"{output:,} of output)"
    )


def output_with_reasoning(turns: Sequence[Turn]) -> int:
    replies = [turn.reply for turn in turns if isinstance(turn, Output) and turn.reply.holds_reasoning]
    passes = [reply.usage[-1] for reply in replies if reply.usage]
    return sum(each.output_tokens for each in passes if each.reasoning_tokens >= LEAST_REASONING)


def held(reply: Reply, problem: str, condition: str, setting: str) -> CallFailed:
    way_on = f"If {condition}, give the model `accept: {{{setting}}}` in params.yaml and run again"
    return unusable("rejected", f"{problem}. {way_on}: the reply in hand is then used", reply)
