"""The logic of guests/examples/app as a kopf operator, with server-side apply."""

import asyncio
import base64
import hashlib
import json
import os
import ssl
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import aiohttp
import kopf

APPS = ("examples.kubegraft.dev", "v1", "apps")
Json = dict[str, Any]


@kopf.on.startup()
async def start(settings: kopf.OperatorSettings, memo: Any, **_: Any) -> None:
    settings.posting.enabled = False
    settings.persistence.progress_storage = kopf.AnnotationsProgressStorage()
    # kopf's own worker limit also counts workers that idle after their last event.
    memo.workers = asyncio.Semaphore(16)
    config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
    tls = ssl.create_default_context(cadata=authority)
    # The local control plane's certificates lack extensions that Python 3.13 insists on.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    memo.session = aiohttp.ClientSession(
        cluster["server"],
        connector=aiohttp.TCPConnector(ssl=tls),
        headers={"Authorization": f"Bearer {user['token']}"},
        raise_for_status=True,
    )


async def apply(session: aiohttp.ClientSession, api_version: str, kind: str, child: Json) -> Json:
    child = {"apiVersion": api_version, "kind": kind, **child}
    kopf.adopt(child, strict=True)
    root = "api" if api_version == "v1" else "apis"
    namespace, name = child["metadata"]["namespace"], child["metadata"]["name"]
    async with session.patch(
        f"/{root}/{api_version}/namespaces/{namespace}/{kind.lower()}s/{name}",
        params={"fieldManager": "bench", "force": "true"},
        headers={"Content-Type": "application/apply-patch+yaml"},
        data=json.dumps(child),
    ) as response:
        stored: Json = await response.json()
        return stored


@kopf.on.create(*APPS)
@kopf.on.update(*APPS)
@kopf.on.resume(*APPS)
async def reconcile(body: kopf.Body, patch: kopf.Patch, memo: Any, **_: Any) -> None:
    name, spec = body.meta.name, body.spec
    labels = {"app.kubernetes.io/name": name, "examples.kubegraft.dev/app": name}
    port, config = spec.get("port", 8080), spec.get("config", {})
    text = json.dumps(config, sort_keys=True, separators=(",", ":"))
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]

    service = {"selector": labels, "ports": [{"name": "http", "port": port, "targetPort": "http"}]}
    container = {
        "name": "app",
        "image": spec["image"],
        "ports": [{"name": "http", "containerPort": port}],
        "envFrom": [{"configMapRef": {"name": name}}],
    }
    pod = {
        "metadata": {"labels": labels, "annotations": {"examples.kubegraft.dev/config": digest}},
        "spec": {"containers": [container]},
    }
    wanted = {
        "replicas": spec.get("replicas"),
        "selector": {"matchLabels": labels},
        "template": pod,
    }
    async with memo.workers:
        await apply(memo.session, "v1", "ConfigMap", {"data": config})
        await apply(memo.session, "v1", "Service", {"spec": service})
        deployment = await apply(memo.session, "apps/v1", "Deployment", {"spec": wanted})
    if (status := status_of(body, deployment)) != dict(body.status):
        patch.status.update(status)


def status_of(app: kopf.Body, deployment: Json) -> Json:
    wanted, live = deployment["spec"]["replicas"], deployment["status"]
    complete = live.get("observedGeneration", 0) >= deployment["metadata"]["generation"] and all(
        live.get(count, 0) == wanted for count in ("replicas", "updatedReplicas", "readyReplicas")
    )
    ready, generation = live.get("readyReplicas", 0), app.meta["generation"]
    before = [it for it in app.status.get("conditions", []) if it["status"] == str(complete)]
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    condition = {
        "type": "Ready",
        "status": str(complete),
        "reason": "Available" if complete else "Progressing",
        "message": f"{ready} of {wanted} pods are ready",
        "lastTransitionTime": before[0]["lastTransitionTime"] if before else now,
    }
    return {"observedGeneration": generation, "readyReplicas": ready, "conditions": [condition]}
