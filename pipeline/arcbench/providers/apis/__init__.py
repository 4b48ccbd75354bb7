"""One file for each value of `api:`, named after it. Each defines `Api`, a Provider, and imports no SDK until used."""

from functools import cache
from pkgutil import iter_modules, resolve_name

from arcbench.providers.provider import Provider

API_NAMES = tuple(module.name.replace("_", "-") for module in iter_modules(__path__))


@cache
def provider(api: str) -> type[Provider]:
    found: type[Provider] = resolve_name(f"{__name__}.{api.replace('-', '_')}:Api")
    return found
