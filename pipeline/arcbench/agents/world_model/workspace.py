"""The model's files and scripts. The workspace is a mapping from names to text, so no path or link leads out of it."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field

from arcbench.agents.composed.harness import Harness
from arcbench.agents.composed.parts import GUIDE, WORKING
from arcbench.agents.composed.settings import Settings
from arcbench.agents.world_model.jobs import LONGEST_FILE, LONGEST_WORKSPACE, MOST_FILES, PROGRAM, Script, Source
from arcbench.agents.world_model.prompts import NOTES
from arcbench.agents.world_model.runner import CodeRunner
from arcbench.core.events import File
from arcbench.runtime.tools import Arguments, Tool, ToolError

NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,79}")
LONGEST_READ = 50_000
ALWAYS_SAVED = (PROGRAM, NOTES)  # however full the workspace is


def name_of(path: str) -> str:
    if not NAME.fullmatch(name := path.removeprefix("./")):
        raise ToolError("The workspace has no folders or links. Name a file with letters, digits and . _ - only.")
    return name


def existing(harness: Harness, path: str) -> str:
    if (name := name_of(path)) not in harness.episode.files:
        raise ToolError(
            f"There is no file {name}. The files are: {', '.join(sorted(harness.episode.files)) or 'none'}."
        )
    return name


def require_room(files: Mapping[str, str], name: str, text: str) -> None:
    others = [len(each) for other, each in files.items() if other != name]
    if name not in files and len(others) >= MOST_FILES:
        raise ToolError(f"{name} was not saved: the workspace has its {MOST_FILES} files. Overwrite one.")
    if sum(others) + len(text) > LONGEST_WORKSPACE and len(text) > len(files.get(name, "")):
        raise ToolError(f"{name} was not saved: the workspace holds at most {LONGEST_WORKSPACE:,} characters.")


def save(harness: Harness, path: str, text: str) -> str:
    name = name_of(path)
    if name in (GUIDE, WORKING) and harness.settings.keeps_notes:
        raise ToolError(f"{name} was not saved: it has a tool of its own.")
    if len(text) > LONGEST_FILE:
        raise ToolError(f"{name} was not saved: a file may hold at most {LONGEST_FILE:,} characters.")
    # Version 0.1.0 refused these files too, and a record of that must still replay.
    if name not in ALWAYS_SAVED or harness.episode.upcoming not in (None, File(name=name, text=text)):
        require_room(harness.episode.files, name, text)
    harness.episode.write(name, text)
    if name != PROGRAM or not harness.settings.has_program:
        return f"Saved {name}."
    result = harness.part(CodeRunner).install()
    if result.failed:
        raise ToolError(f"Saved {name}. {result.text}")
    return f"Saved {name}. {result.text}"


class Read(Arguments):
    path: str
    offset: Annotated[int, Field(ge=1, description="First line, from 1.")] = 1
    limit: Annotated[int, Field(ge=1, description="Number of lines.")] = 2000


def read_file(settings: Settings) -> Tool:
    def run(harness: Harness, call: Read) -> Sequence[str]:
        lines = harness.episode.files[existing(harness, call.path)].removesuffix("\n").split("\n")
        if call.offset > len(lines):
            raise ToolError(f"The file has only {len(lines)} line(s).")
        chosen = lines[call.offset - 1 :][: call.limit]
        text = "\n".join(f"{number}\t{line}" for number, line in enumerate(chosen, call.offset))
        last = call.offset + text[:LONGEST_READ].count("\n")
        more = last < len(lines) or len(text) > LONGEST_READ
        return [text[:LONGEST_READ] + f"\n[Cut at line {last} of {len(lines)}.]" * more]

    return Tool("read_file", "Read a workspace file, with numbered lines. An unknown name lists the files.", Read, run)


class Write(Arguments):
    path: str
    content: str


def write_file(settings: Settings) -> Tool:
    def run(harness: Harness, call: Write) -> Sequence[str]:
        return [save(harness, call.path, call.content)]

    installs = f" Writing {PROGRAM} installs it, if it loads." * settings.has_program
    return Tool("write_file", f"Create or replace a text file in the workspace.{installs}", Write, run)


class Edit(Arguments):
    path: str
    old_string: Annotated[str, Field(min_length=1)]
    new_string: str
    replace_all: bool = False


def edit_file(settings: Settings) -> Tool:
    def run(harness: Harness, call: Edit) -> Sequence[str]:
        text = harness.episode.files[existing(harness, call.path)]
        found = text.count(call.old_string)
        if not found:
            raise ToolError("old_string is not in the file. It must match exactly, spaces included.")
        if found > 1 and not call.replace_all:
            raise ToolError(f"old_string occurs {found} times. Give more of it, or set replace_all.")
        if len(text) + found * (len(call.new_string) - len(call.old_string)) > LONGEST_FILE:
            raise ToolError(f"Nothing was changed: a file may hold at most {LONGEST_FILE:,} characters.")
        return [save(harness, call.path, text.replace(call.old_string, call.new_string))]

    installs = f" Editing {PROGRAM} installs it, if it loads." * settings.has_program
    return Tool("edit_file", f"Replace text that occurs once in a workspace file.{installs}", Edit, run)


class Run(Arguments):
    code: str | None = None
    path: Annotated[str | None, Field(description="A workspace script, in place of code.")] = None
    args: tuple[str, ...] = ()
    stdin: str = ""
    timeout: Annotated[float, Field(gt=0, le=300, description="Seconds.")] = 60


def run_python(settings: Settings) -> Tool:
    def run(harness: Harness, call: Run) -> Sequence[str]:
        if bool(call.code) == bool(call.path):
            raise ToolError("Give either code or path.")
        runner = harness.part(CodeRunner)
        source = runner.source(existing(harness, call.path)) if call.path else Source("<code>", call.code or "")
        result = runner.run(Script(source, call.args, call.stdin, ALWAYS_SAVED), call.timeout)
        lines, failed = [result.text or "It printed nothing."], result.failed
        for name, text in list(result.files.items())[: MOST_FILES + len(ALWAYS_SAVED)]:
            try:
                lines.append(save(harness, name, text))
            except ToolError as error:
                lines, failed = [*lines, str(error)], True
        if failed:
            raise ToolError("\n".join(lines))
        return ["\n".join(lines)]

    description = (
        "Run Python in a new process and return what it prints (30 KB at most). It has the standard library, `np`, "
        "ENTRY_GRID, CURRENT_LEVEL and `history`: one item per step, 0 being the opening grid, with index, action, x, "
        "y, level, state, level_up, dead, win, the arrays before and after ([y, x]) and frames ([frame, y, x]). It can "
        "import and read workspace files, and save text files with open(name, 'w'). It has no network, processes or "
        "other files, and cannot act in the game."
    )
    return Tool("run_python", description, Run, run)
