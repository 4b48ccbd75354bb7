"""An agent: a planner that looks now and then, and an actor that moves. Its keyword arguments are its settings."""

from arcbench import Episode

PLANNER = "You advise the player of a game whose rules are unknown. Say what you have learnt, and what to try next."
ACTOR = "You are playing a game. Follow the advice. The last action that you name is taken."


def duo(episode: Episode, plan_every: int = 10) -> None:
    planner = episode.chat(PLANNER, context="compact")
    actor = episode.chat(ACTOR, context_limit=40_000)
    advice, advised_at = "", -plan_every
    while not episode.over:
        now = episode.now
        if now.turn - advised_at >= plan_every:
            moves = [position.action for position in episode.history[max(advised_at, 0) + 1 :]]
            advice, advised_at = planner.ask([f"Moves since your last advice: {moves}", now.picture]).text, now.turn
        episode.act(actor.ask([f"Advice: {advice}", now.text]).text)
