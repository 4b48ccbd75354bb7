"""Short episodes through a real SDK, against a stand-in server."""

from arcbench.analysis.compute import compute
from arcbench.config.plan import Name
from arcbench.core.events import Step
from arcbench.offline.responder import Call
from arcbench.offline.scripted import Wanderer
from arcbench.offline.server import StandIn
from arcbench.store import journal
from arcbench.store.project import Project
from kit import events, play, served, study, write_params

RESPONSES, MESSAGES, CHAT = "openai-responses", "anthropic-messages", "openai-chat"
PLAYS = [Call("play", {"action": f"ACTION{number}"}) for number in range(1, 5)]


class Bench(StandIn):
    """A server, and a project whose harness `h` plays a few actions of one game against it."""

    def __init__(self, folder, api, preset="preserved", brain=None, *, model=None, settings=None, **options):
        choices = [PLAYS] if preset == "vista" else []
        super().__init__(brain or Wanderer(*choices), record=True, **options)
        self.folder, self.api, self.model = folder, api, model or {}
        self.harness = {"preset": preset, "level_budget": None, "game_budget": 6} | (settings or {})

    def __enter__(self):
        super().__enter__()
        write_params(
            self.folder,
            served(self, self.api, **self.model),
            harnesses={"h": self.harness, "base": {"preset": "official", "game_budget": 2}},
            studies={"s": study(["base", "h"], ["door"])},
        )
        return self

    def play(self, harness="h", **options):
        self.log = play(self.folder, harness, "door", **options)
        return self

    @property
    def key(self):
        return Project(self.folder).episode(Name("m", "low", "h", "door", 1)).key

    def events(self, kind):
        return events(self.log, kind)

    def journalled(self, kind):
        path = Project(self.folder).store.journal(self.key)
        return [event for event in journal.read_events(path) if isinstance(event, kind)]

    @property
    def actions(self):
        return [step.action for step in self.events(Step)[1:]]

    @property
    def refused(self):
        """What the server turned down as invalid, though no fault was injected."""
        return [request.error for request in self.requests if request.status != 200 and not request.fault]

    def sql(self, query):
        return (
            compute(Project(self.folder), lambda episode: (self.folder / episode.path).exists()).sql(query).fetchall()
        )


def played(folder, *arguments, **options):
    with Bench(folder, *arguments, **options) as bench:
        return bench.play()


def thoughts(request):
    """The earlier reasoning that the model was shown."""
    return [turn.reasoning for turn in request.prompt.turns if turn.reasoning]
