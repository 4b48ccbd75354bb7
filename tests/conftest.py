import gc
import json
import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from arcbench.environments.arc.catalog import public_games
from kit import run

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data (../shared/data) is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def real_games():
    if not os.environ.get("ARC_GAMES"):
        pytest.skip("set ARC_GAMES to a folder that holds the 25 public games")
    return Path(os.environ["ARC_GAMES"]).resolve()


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch):
    """No test may reach the developer's own keys, endpoints or store."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "ARCBENCH_STORE", "ARC_API", "ARC_BASE", "DVC_ROOT")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def public_game_stubs(tmp_path_factory):
    """The public games' names and baselines with no source: enough to plan, not to play."""
    folder = tmp_path_factory.mktemp("stubs")
    for game, pinned in public_games().items():
        (folder / game / pinned.version).mkdir(parents=True)
        metadata = {"game_id": f"{game}-{pinned.version}", "baseline_actions": pinned.baselines}
        (folder / game / pinned.version / "metadata.json").write_text(json.dumps(metadata))
        (folder / game / pinned.version / f"{game}.py").touch()
    return folder


@pytest.fixture(autouse=True, scope="module")
def quick_collections():
    """Sealing a log collects garbage, which would otherwise walk all that the tests import after every episode."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(scope="session")
def uv():
    return os.environ.get("UV") or shutil.which("uv") or pytest.skip("needs uv: run the tests with `make test`")


@pytest.fixture(scope="session")
def installed(tmp_path_factory, uv):
    """The programs of an environment that has this checkout's wheel. Parallel workers share one."""
    checkout, base = Path(__file__).parents[1], tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "installed"
    with FileLock(f"{folder}.lock"):
        if not (folder / "venv/bin/arcbench").exists():
            run(checkout, uv, "build", "--out-dir", folder / "dist")
            run(checkout, uv, "venv", folder / "venv")
            [wheel] = folder.glob("dist/*.whl")
            run(checkout, uv, "pip", "install", "--no-compile-bytecode", "--python", folder / "venv", wheel)
    return folder / "venv/bin"
