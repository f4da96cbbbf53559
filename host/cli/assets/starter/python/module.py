"""Keeps a Deployment for each MyKind."""

from dataclasses import dataclass

from kubegraft import Done, Kind, Module, Object, Outcome, Owns, Parent, Pass, Plan, crd, parse

PARENT = Kind("example.com/v1", "MyKind", "myplural")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")


@dataclass
class Spec:
    image: str
    replicas: int = 1


@dataclass
class Status:
    ready: int


def reconcile(parent: Object, pass_: Pass, plan: Plan) -> Outcome:
    name, spec = parent["metadata"]["name"], parse(Spec, parent)
    labels = {"example.com/my-name": name}
    pod = {"containers": [{"name": "main", "image": spec.image}]}
    deployment = {
        "replicas": spec.replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    plan.child(DEPLOYMENT, name, {"spec": deployment})

    live = pass_.child(DEPLOYMENT, name) or {}
    plan.status(Status(ready=live.get("status", {}).get("readyReplicas", 0)))
    return Done()


module = Module(
    name="my-name",
    version="0.1.0",
    parent=Parent(PARENT),
    reconcile=reconcile,
    owns=[Owns(DEPLOYMENT)],
    crds=[crd(PARENT, Spec, Status)],
)
