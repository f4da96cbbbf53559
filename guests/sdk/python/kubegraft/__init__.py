"""Write a Kubernetes controller as one function, and run it in kubegraft.

`src/module.py` assigns a `Module` to the name `module`. `Module` declares what the code may touch,
`Pass` reads, and `Plan` collects what should exist. `wit/policy.wit` says what the host promises.
"""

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
    "Done",
    "Hold",
    "Ignore",
    "Invalid",
    "Kind",
    "Metric",
    "Module",
    "Object",
    "Outcome",
    "Owns",
    "Parent",
    "Pass",
    "Plan",
    "ReadError",
    "Reads",
    "Recreate",
    "Retry",
    "Unchanged",
    "Update",
    "Verdict",
    "Waiting",
    "crd",
    "parse",
]
