"""The manual keeps up with the commands, and its links lead somewhere."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from arcbench.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
MARKDOWN = MarkdownIt().enable("table")
OPTION = re.compile(r"--[a-z][a-z-]*")


def commands(group, prefix):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def long_options(command):
    return {name for param in command.params for name in param.opts + param.secondary_opts if name.startswith("--")}


def test_the_reference_has_each_command_with_its_options_and_no_others():
    reference = (ROOT / "docs" / "commands.md").read_text("utf-8")
    opening, *sections = re.split(r"^### `", reference, flags=re.MULTILINE)
    # A heading is the command's words, then its arguments: "arcbench upgrade keep|replay`".
    documented = {re.match(r"arcbench( [a-z][a-z-]*(?=[ `]))+", text)[0]: text for text in sections}
    assert {name: set(OPTION.findall(text)) for name, text in documented.items()} == {
        name: long_options(command) for name, command in commands(main, "arcbench")
    }
    assert long_options(main) <= set(OPTION.findall(opening))


def anchors(page):
    """Those that GitHub gives the page's headings."""
    tokens, found = MARKDOWN.parse(page.read_text("utf-8")), []
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[index + 1].children)
            found.append(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"))
    return {f"{name}-{n}" if n else name for name in found for n in range(found.count(name))}


def links(page):
    for token in MARKDOWN.parse(page.read_text("utf-8")):
        for child in token.children or ():
            if address := child.attrGet("href") or child.attrGet("src"):
                yield urlsplit(address)


def leads_somewhere(page, link):
    target = page.parent / unquote(link.path) if link.path else page
    return target.exists() and (not link.fragment or unquote(link.fragment) in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_somewhere(page):
    assert [link.geturl() for link in links(page) if not link.scheme and not leads_somewhere(page, link)] == []
