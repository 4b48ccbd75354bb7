"""A confined process for code that a model wrote: see docs/schema.md#the-sandbox."""

from functools import cache


@cache
def check() -> None:
    """Raise ArcbenchError, with the fix, unless this machine can confine a process."""
    from arcbench.sandbox.host import Sandbox

    with Sandbox("builtins:object"):
        pass


@cache
def why_unavailable() -> str:
    """Empty where there is a sandbox."""
    from arcbench.sandbox.host import Unavailable

    try:
        check()
    except Unavailable as error:
        return str(error)
    return ""
