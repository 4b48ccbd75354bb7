"""Finding games and stepping them."""

import csv
import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from arcbench.core.errors import ArcbenchError
from arcbench.core.game import RESET, Action
from arcbench.environments.arc import download
from arcbench.environments.arc.catalog import BUILTIN, PublicGame, find_games, public_games
from arcbench.environments.arc.engine import EngineGame
from arcbench.environments.arc.solver import solve
from kit import run


@pytest.mark.parametrize("setting", [None, "false", "true"])
def test_reset_restarts_the_level_and_never_the_game(monkeypatch, setting):
    monkeypatch.setenv("ONLY_RESET_LEVELS", setting) if setting else monkeypatch.delenv("ONLY_RESET_LEVELS", False)
    info = find_games()["lamp"]
    game = EngineGame(info)
    game.reset()
    entry = [game.step(Action(move.id.value, **move.data)) for move in solve(info.source)[0]][-1]
    for seen in (game.step(RESET), game.step(RESET)):
        assert seen.levels_completed == 1
        assert (seen.frames[-1] == entry.frames[-1]).all()
    assert os.environ.get("ONLY_RESET_LEVELS") == setting


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda folder: (folder / "lamp.py").unlink(), "lamp.py is missing"),
        (lambda folder: (folder / "metadata.json").write_text("{"), "metadata.json"),
        (lambda folder: (folder / "metadata.json").write_text('{"game_id": "lamp-v1"}'), "baseline_actions"),
        (lambda folder: shutil.copytree(folder, folder.with_name("v2")), "several versions"),
        (lambda folder: shutil.rmtree(folder), "There is no game"),
        (lambda folder: (folder / "lamp.py").write_text("x = 1"), "must define the class Lamp"),
        (
            lambda folder: (folder / "metadata.json").write_text('{"game_id": "lamp", "baseline_actions": [1]}'),
            "4 levels",
        ),
    ],
)
def test_a_broken_game_is_named(tmp_path, change, said):
    shutil.copytree(BUILTIN / "lamp", tmp_path / "lamp")
    change(tmp_path / "lamp" / "v1")
    with pytest.raises(ArcbenchError, match=said):
        EngineGame(find_games(tmp_path)["lamp"]).reset()


def test_the_pins_are_the_published_ones(shared_data):
    rows = csv.DictReader((shared_data / "games.csv").read_text().splitlines())
    assert public_games() == {
        row["game"]: (row["version"], tuple(map(int, row["baseline_actions"].split())), row["source_sha256"])
        for row in rows
    }


@pytest.fixture
def arc_server(monkeypatch):
    """Serves the folder in `server.games` on the toolkit's download routes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.paths.append(self.path)
            name = self.path.removeprefix("/api/games").strip("/")
            game, _, version = name.removesuffix("/source").partition("-")
            # With no version, ARC answers for the newest.
            found = sorted(self.server.games.glob(f"{game}/{version}/*.py" if version else f"{name or '-'}/*/*.json"))
            body = found[-1].read_bytes() if found else b"[]"
            self.send_response(401 if self.headers["X-Api-Key"] != "the-key" else 404 if name and not found else 200)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        monkeypatch.setenv("ARC_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("ARC_API_KEY", "the-key")
        yield server
        server.shutdown()


@pytest.fixture
def served(tmp_path, monkeypatch, arc_server):
    """The built-in games as the pinned ones, and a copy of them on the server."""
    pins = {game.id: PublicGame(game.version, game.baselines, game.source_sha256) for game in find_games().values()}
    monkeypatch.setattr(download, "public_games", lambda: pins)
    arc_server.games = shutil.copytree(BUILTIN, tmp_path / "served")
    return arc_server.games


def test_a_download_keeps_only_what_matches_its_pin_and_runs_nothing(tmp_path, arc_server, served):
    (served / "door/v1/door.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    problems = {each.game: each.problem for each in download.download(tmp_path / "here") if each.problem}
    assert problems == {"door": "its source is not the pinned one"}
    assert find_games(tmp_path / "here").keys() == find_games().keys() - {"door"}
    assert not (tmp_path / "ran").exists()

    arc_server.games, arc_server.paths = BUILTIN, []
    assert not any(each.problem for each in download.download(tmp_path / "here"))
    assert [path for path in arc_server.paths if "source" in path] == ["/api/games/door-v1/source"]


def test_the_pinned_games_download_after_arc_has_moved_on(tmp_path, served):
    for game in ("door", "gust"):
        (served / game / "v2").mkdir()
        newer = {"game_id": f"{game}-v2", "baseline_actions": [7], "class_name": "Newer"}
        (served / game / "v2/metadata.json").write_text(json.dumps(newer))
    shutil.rmtree(served / "gust/v1")
    (served / "sled/v1/metadata.json").write_text(json.dumps({"game_id": "sled-v1", "baseline_actions": [9]}))

    assert [each for each in download.download(tmp_path / "here") if each.problem or each.news] == [
        ("door", None, "ARC now serves door-v2"),
        ("gust", "ARC's server did not send version v1", "ARC now serves gust-v2"),
        ("sled", None, "ARC now gives it the baselines [9]"),
    ]
    for game in ("door", "sled"):
        here = find_games(tmp_path / "here")[game]
        assert (here.version, here.baselines) == ("v1", find_games()[game].baselines)
        assert EngineGame(here).reset().state == "NOT_FINISHED"


def test_a_download_with_no_key_contacts_nobody(tmp_path, arc_server):
    assert "Set ARC_API_KEY" in run(tmp_path, "arcbench", "games", "download", ok=False, ARC_API_KEY="").output
    assert arc_server.paths == []


def test_the_public_games_download_and_are_listed(tmp_path, real_games, arc_server):
    arc_server.games = real_games
    assert run(tmp_path, "arcbench", "games", "download").output.count("matches its pinned") == 25
    listed = run(tmp_path, "arcbench", "games", "list", "--dir", "environment_files").stdout
    assert (listed.count("matches"), listed.count("human")) == (25, 25)
