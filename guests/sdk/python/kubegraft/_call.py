"""The targets and errors of queries and actions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from componentize_py_types import Err
from wit_world.imports import types

from ._values import Object, Retry

type CallCause = Literal["pending", "unreachable", "timed-out", "failed", "refused"]


class CallError(Retry):
    """A call has no answer, which says nothing about the application's state.

    A driver raises `CallError(why)` when the application refuses, or gives an unknown answer.
    """

    def __init__(self, message: str, cause: CallCause = "failed") -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True)
class PodTarget:
    """A Pod that the pass has read, by default in the parent's namespace."""

    name: str
    namespace: str | None = None


@dataclass(frozen=True)
class UrlTarget:
    """An `http`, `https` or `tcp` URL, whose host must be granted."""

    url: str


type Target = PodTarget | UrlTarget

type Targets = Target | Object | Sequence[Target | Object]
"""The targets of one call. A dictionary is a Pod, as the pass read it."""


def to_wit_targets(targets: Targets) -> list[types.Target]:
    if isinstance(targets, PodTarget):
        return [types.Target_Pod(types.PodRef(targets.namespace, targets.name))]
    if isinstance(targets, UrlTarget):
        return [types.Target_Url(targets.url)]
    if isinstance(targets, dict):
        metadata = targets["metadata"]
        return to_wit_targets(PodTarget(metadata["name"], metadata.get("namespace")))
    if isinstance(targets, str):
        raise TypeError("a target is a Pod, a PodTarget or a UrlTarget, and not a str")
    return [each for target in targets for each in to_wit_targets(target)]


def from_wit_target(target: types.Target) -> Target:
    if isinstance(target, types.Target_Pod):
        return PodTarget(target.value.name, target.value.namespace)
    return UrlTarget(target.value)


def from_wit_error(error: object) -> CallError:
    match error:
        case types.CallError_Unreachable(why):
            return CallError(why, "unreachable")
        case types.CallError_TimedOut(why):
            return CallError(why, "timed-out")
        case types.CallError_Failed(why):
            return CallError(why, "failed")
        case types.CallError_Refused(why):
            return CallError(why, "refused")
        case _:
            return CallError("the query has not run yet", "pending")


def to_wit_error(error: CallError) -> types.CallError:
    match error.cause:
        case "unreachable":
            return types.CallError_Unreachable(str(error))
        case "timed-out":
            return types.CallError_TimedOut(str(error))
        case "refused":
            return types.CallError_Refused(str(error))
        case _:
            return types.CallError_Failed(str(error))


@contextmanager
def calling() -> Iterator[None]:
    """Turns the host's errors into `CallError`s."""
    try:
        yield
    except Err as failed:
        raise from_wit_error(failed.value) from None
