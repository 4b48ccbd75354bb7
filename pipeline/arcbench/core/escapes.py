"""Keep text from a model or a stranger's file from acting on a terminal or a spreadsheet."""

import re

# Control characters but tab and newline, and those that reorder or break a line.
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")  # OWASP's list, with the full-width forms


def printable(text: str) -> str:
    """The escapes are JSON's, so JSON stays the same JSON."""
    return CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def no_formula(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text
