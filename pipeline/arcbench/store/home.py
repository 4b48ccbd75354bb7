"""Where a project's store lives, so that no copy of the project pays again and no clean-up loses a paid call."""

import os
from pathlib import Path

from arcbench.store.folder import Store

STORE = ".arcbench"


def lasting_home(root: Path) -> Path:
    """The project itself, also when `dvc exp run --temp` or `--queue` runs in a copy that it then deletes."""
    repository = Path(os.environ.get("DVC_ROOT", root)).resolve()
    if not root.is_relative_to(repository / ".dvc" / "tmp"):
        return root
    copy = next(folder for folder in (root, *root.parents) if (folder / ".dvc").is_dir())
    return repository / root.relative_to(copy)


def open_store(home: Path) -> Store:
    """All worktrees of a repository share the main one's, except one that already has its own."""
    given = Path(os.environ.get("ARCBENCH_STORE") or STORE).expanduser()
    if not (home / given / "locks").is_dir():
        home = in_main_worktree(home)
    ignore = home / ".gitignore"
    return Store(home / given, ignored_by_git=given == Path(STORE) and ignore.is_file() and names_store(ignore))


def in_main_worktree(folder: Path) -> Path:
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    if not (top / ".git").is_file():
        return folder
    own = top / (top / ".git").read_text().removeprefix("gitdir:").strip()
    if not (own / "commondir").is_file():  # a submodule
        return folder
    common = (own / (own / "commondir").read_text().strip()).resolve()
    return (common.parent if common.name == ".git" else common) / folder.relative_to(top)


def names_store(ignore: Path) -> bool:
    return STORE.encode() in (line.strip(b"/") for line in ignore.read_bytes().split())
