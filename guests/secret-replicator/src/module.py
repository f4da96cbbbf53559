"""Copies a labelled Secret into the namespaces that it chooses and that accept it."""

from kubegraft import (
    Done,
    Invalid,
    Kind,
    Metric,
    Module,
    Object,
    Outcome,
    Owns,
    Parent,
    Pass,
    Plan,
    ReadError,
    Reads,
)

SECRET = Kind("v1", "Secret", "secrets")
NAMESPACE = Kind("v1", "Namespace", "namespaces", cluster_scoped=True)

REPLICATE = "replicator.kubegraft.dev/replicate"
TO = "replicator.kubegraft.dev/to"
ACCEPT_FROM = "from.replicator.kubegraft.dev"

# Kubernetes itself acts on these, so a copy could mint or grant access where it lands.
CREDENTIALS = ("kubernetes.io/service-account-token", "bootstrap.kubernetes.io/token")


def targets(secret: Object, pass_: Pass) -> list[str]:
    """The namespaces that both sides agree on."""
    source = secret["metadata"]["namespace"]
    selector = secret["metadata"].get("annotations", {}).get(TO, "").strip()
    if not selector:
        raise Invalid(f"set the annotation {TO} to a label selector of namespaces")
    try:
        chosen = [it["metadata"] for it in pass_.select(NAMESPACE, selector)]
    except ReadError as error:
        if error.cause == "other":
            raise Invalid(f"the annotation {TO} is not a label selector: {error}") from error
        raise
    return [
        it["name"]
        for it in chosen
        if it.get("labels", {}).get(f"{ACCEPT_FROM}/{source}") == "true"
        and it["name"] != source
        and "deletionTimestamp" not in it
    ]


def reconcile(secret: Object, pass_: Pass, plan: Plan) -> Outcome:
    if secret.get("type") in CREDENTIALS:
        raise Invalid(f"a Secret of type {secret['type']} is never copied")
    # No label or annotation is copied, so a copy is never a source.
    copy = {"type": secret.get("type"), "data": secret.get("data")}
    namespaces = targets(secret, pass_)
    for namespace in namespaces:
        plan.child(SECRET, secret["metadata"]["name"], copy, namespace=namespace, independent=True)
    plan.metric("copies", len(namespaces))
    return Done()


def finalize(secret: Object, pass_: Pass, plan: Plan) -> Outcome:
    """The host keeps the children of a parent that loses its label, and these would go stale."""
    for copy in pass_.children(SECRET):
        plan.delete(SECRET, copy["metadata"]["name"], namespace=copy["metadata"]["namespace"])
    return Done()


module = Module(
    name="secret-replicator",
    version="0.1.0",
    description="Copies a labelled Secret into the namespaces that it chooses and that accept it",
    parent=Parent(SECRET, selector=f"{REPLICATE}=true"),
    reconcile=reconcile,
    finalize=finalize,
    owns=[Owns(SECRET, namespaces=["*"])],
    reads=[Reads(NAMESPACE, mode="metadata")],
    metrics=[Metric("copies", "gauge", "Copies that should exist")],
)
