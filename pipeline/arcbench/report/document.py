"""What a report is made of. It is composed once, then written as HTML and as Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from arcbench.report.figures import Figure

type Text = str | Figure | Span | Link | Swatch | Bar | tuple[Text, ...]
type Block = Paragraph | Table | Chart | Listing | Group | Section | Fold


@dataclass(frozen=True)
class Span:
    style: Literal["strong", "code", "aside", "good", "warn", "plain"]  # the last three are tags
    text: Text


@dataclass(frozen=True)
class Link:
    href: str
    text: Text


@dataclass(frozen=True)
class Swatch:
    """A harness's name, with its colour in the charts."""

    name: str
    series: int


@dataclass(frozen=True)
class Bar:
    percent: float
    series: int


@dataclass(frozen=True)
class Heat:
    """A table cell, shaded by its score."""

    text: Text
    percent: float


@dataclass(frozen=True)
class Paragraph:
    text: Text
    style: str = ""


@dataclass(frozen=True)
class Table:
    caption: Text
    header: Sequence[Text]
    rows: Sequence[Sequence[Text | Heat]]
    align: str  # `l` or `r` for each column; the last goes for the rest
    style: str = ""
    groups: Sequence[tuple[str, int]] = ()  # a row above the header: each title, and how many columns it spans

    def is_numeric(self, column: int) -> bool:
        return self.align[min(column, len(self.align) - 1)] == "r"


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    svg: str
    narrow_svg: str = ""  # the same panels in fewer columns, for a phone
    on_page: bool = True  # not where the page has a table that does the same and takes clicks


@dataclass(frozen=True)
class Listing:
    text: str
    language: str


@dataclass(frozen=True)
class Group:
    style: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: Sequence[Block]
    style: str = ""


@dataclass(frozen=True)
class Fold:
    id: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    opening: Sequence[Block]
    sections: Sequence[Section]


def joined(parts: Iterable[Text], separator: str = " ") -> Text:
    return tuple(each for part in parts if part for each in (separator, part))[1:]


def charts_in(blocks: Iterable[Block]) -> Iterator[Chart]:
    for block in blocks:
        if isinstance(block, Chart):
            yield block
        elif isinstance(block, Group | Section | Fold):
            yield from charts_in(block.blocks)
