"""Tells the class of the exception that ended a program."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from .events import CrashFault
from .frames import Frames, Place, Site

GRAPH_REFUSALS = ("value_in_graph", "variable_in_graph", "escaped_graph")

_NON_FINITE = re.compile(r"(?<![a-z])(is_?)?(nans?|infs?|infinit[ey]|(non-?)?finite)(?![a-z])", re.IGNORECASE)
_NONE = re.compile(r"\bNone(Type)?\b|\bno gradients?\b", re.IGNORECASE)


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    """The exception, then those that it was raised from."""
    seen: set[int] = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def deepest_place(error: BaseException, frames: Frames) -> Place:
    """A compiler may raise a copy of an exception, whose traceback ends at the compiled function's call."""
    sites: list[Site] = []
    for each in causes_of(error):
        if type(each) is not type(error):
            break
        sites = [site for site in frames.raised_at(each.__traceback__).sites if site not in sites] + sites
    return frames.place_of(sites)


def fault_in_words(error: BaseException, message: str, site: Site | None) -> CrashFault:
    """For what Python or the program's own check raised: what it says, and what the check tested."""
    if isinstance(error, AttributeError) and (error.name or "").startswith("assign"):
        return "not_a_variable"
    if isinstance(error, LookupError):  # its message is the key
        message = ""
    account = f"{message} {_condition_at(site)}"
    if _NON_FINITE.search(account):
        return "non_finite"
    return "missing_gradient" if _NONE.search(account) else "other"


def _condition_at(site: Site | None) -> str:
    statement = site.statement if site else None
    if site is None or not isinstance(statement, ast.Assert | ast.Raise):
        return ""
    check = statement if isinstance(statement, ast.Assert) else site.source.parents.get(statement)
    return ast.unparse(check.test) if isinstance(check, ast.Assert | ast.If) else ""
