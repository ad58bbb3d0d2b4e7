"""What one check has to say."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    verdict: Literal["ok", "FAIL", "skip"]
    detail: str
    fix: str | None = None


def passed(detail: str) -> Finding:
    return Finding("ok", detail)


def failed(problem: str, fix: str) -> Finding:
    return Finding("FAIL", problem, fix)


def skipped(why: str) -> Finding:
    return Finding("skip", why)


def crashed(error: Exception) -> Finding:
    """The message of an unforeseen error is left out, since it could hold a password."""
    return failed(f"the check broke off with {type(error).__name__}", REINSTALL)


REINSTALL = "install beepi again: sudo scripts/install.sh"
