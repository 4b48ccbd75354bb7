"""What the unfinished episodes have spent and reserved, in one file that all jobs of a store share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from arcbench.core import files
from arcbench.store import journal
from arcbench.store.folder import Store
from arcbench.store.header import Header
from arcbench.store.ledger import Ledger
from arcbench.store.project import Project
from arcbench.store.results import is_bought
from arcbench.store.tally import Tally

DISCARDED = "discarded"  # the account of calls whose journal was cut or removed by hand


class Account(msgspec.Struct):
    """An unfinished episode's money: it has spent at least `usd`, and at most `reserved` more."""

    usd: float = 0
    reserved: float = 0
    calls: int = 0
    listed: float = 0  # the part of `usd` that the ledger has already, for the log that this episode continues


Accounts = dict[str, Account]


def read_accounts(store: Store) -> Accounts:
    try:
        return msgspec.json.decode((store.root / "spending.json").read_bytes(), type=Accounts)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return {}  # `recount` reads the journals instead


@contextmanager
def accounts(store: Store) -> Iterator[Accounts]:
    with store.lock("spending"):
        current = read_accounts(store)
        before = msgspec.json.encode(current)
        yield current
        if (after := msgspec.json.encode(current)) != before:
            with files.replacing(store.root / "spending.json", durable=True) as scratch:
                scratch.write_bytes(after)


def current_accounts(project: Project) -> Accounts:
    """Up to the last call, also during a run. Writes nothing."""
    unfinished = read_accounts(project.store)
    recount(project, unfinished, lambda key: True)
    return unfinished


def recount(project: Project, unfinished: Accounts, wanted: Callable[[str], bool]) -> None:
    """From the journals: the accounts that are missing, and the `wanted` ones among those with money reserved."""
    for path in project.store.journals():
        account = unfinished.get(path.stem)
        if account is None or (account.reserved and wanted(path.stem)):
            with suppress(
                FileNotFoundError, journal.Damaged
            ):  # sealed meanwhile, or damaged, which its own job reports
                recount_one(project, unfinished, path)


def recount_one(project: Project, unfinished: Accounts, path: Path) -> None:
    if not is_bought(header := journal.read_header(path)):
        return
    tally = Tally(project.prices_of(header.spec)).of(journal.read_events(path))
    if tally.outcome and header.key in project.ledger.finished:
        unfinished.pop(header.key, None)
    elif not tally.unpriced or header.key not in unfinished:  # its own job knew better rates
        book(unfinished, project.ledger, header, tally)


def book(unfinished: Accounts, ledger: Ledger, header: Header, tally: Tally) -> None:
    """Set an episode's account to its tally, with nothing reserved."""
    before = unfinished.get(header.key)
    if before and before.calls > tally.calls:
        unfinished.setdefault(DISCARDED, Account()).usd += max(0, before.usd - tally.usd)
    continued = ledger.finished.get(header.key, {}).get(header.continues or "")
    unfinished[header.key] = Account(tally.usd, calls=tally.calls, listed=continued.usd if continued else 0)


def spent(ledger: Ledger, unfinished: Accounts) -> float:
    return ledger.usd + sum(account.usd - account.listed for account in unfinished.values())
