"""Write a Kubernetes controller as one function, and run it in kubegraft.

`src/module.py` assigns a `Module` to the name `module`. `Module` declares what the code may touch,
`Pass` reads, and `Plan` collects what should exist. `wit/policy.wit` says what the host promises.
"""

from ._call import CallError, PodTarget, Target, UrlTarget
from ._declaration import Action, ActionResult, Calls, Query, action, query
from ._driver import Call, Connection, Endpoint, Output, Response, Tls
from ._module import Metric, Module, Owns, Parent, Reads
from ._pass import Pass
from ._plan import Plan
from ._schema import crd, parse
from ._values import (
    Done,
    Hold,
    Ignore,
    Invalid,
    Kind,
    Object,
    Outcome,
    ReadError,
    Recreate,
    Retry,
    Unchanged,
    Update,
    Verdict,
    Waiting,
)

__all__ = [
    "Action",
    "ActionResult",
    "Call",
    "CallError",
    "Calls",
    "Connection",
    "Done",
    "Endpoint",
    "Hold",
    "Ignore",
    "Invalid",
    "Kind",
    "Metric",
    "Module",
    "Object",
    "Outcome",
    "Output",
    "Owns",
    "Parent",
    "Pass",
    "Plan",
    "PodTarget",
    "Query",
    "ReadError",
    "Reads",
    "Recreate",
    "Response",
    "Retry",
    "Target",
    "Tls",
    "Unchanged",
    "Update",
    "UrlTarget",
    "Verdict",
    "Waiting",
    "action",
    "crd",
    "parse",
    "query",
]
