#!/bin/sh
# Usage: capture.sh, in this folder, with release 1's kubegraft and kubectl in PATH.
# It made cluster/, recording.json and scenario.yaml.
set -eu

# `dev` gives a throwaway control plane and a host. Its project is empty, so it loads nothing.
work=$(mktemp -d)
touch "$work/pyproject.toml"
kubegraft dev "$work" >"$work/dev.log" 2>&1 &
dev=$!
trap 'kill $dev; wait $dev; rm -r "$work"' EXIT
until grep -q 'Watching for changes' "$work/dev.log"; do kill -0 $dev && sleep 1; done
export KUBECONFIG="$work/target/dev.kubeconfig" KUBECACHEDIR="$work/kubectl"

# store NAMESPACE NAME HOLD
store() {
  kubectl apply -n "$1" -f - <<END
apiVersion: compat.example.com/v1
kind: Store
metadata: { name: $2, labels: { managed: "true" } }
spec: { image: "server:1", hold: $3 }
END
}
# load NAME ARGUMENT...
load() {
  name=$1
  shift
  kubegraft load keeper.wasm --name "$name" --namespaces "$name" --yes "$@"
}
# await NAMESPACE OBJECT PATH VALUE
await() {
  kubectl wait -n "$1" "$2" --for "jsonpath={$3}=$4" --timeout 120s
}

modules="serving blocked rolling rolled-back"
for module in $modules; do kubectl create namespace "$module"; done
# The first load installs the CRD.
load blocked
for module in $modules; do store "$module" a false; done
store rolling b false
store serving orphaned true
store serving unlabelled true
kubectl create -n serving --field-manager old-operator -f - <<END
apiVersion: v1
kind: ConfigMap
metadata:
  name: a-adopted
  ownerReferences:
    - apiVersion: compat.example.com/v1
      kind: Store
      name: a
      uid: $(kubectl get -n serving store/a -o 'jsonpath={.metadata.uid}')
      controller: true
data: { is: adopted }
END
for module in serving rolling rolled-back; do load "$module"; done
await blocked store/a .status.failures 0

# Two revisions, so that the status has a history.
load serving --set add=true
load blocked --set drop=true || await default pm/blocked .status.rollout.phase Blocked
load rolled-back --set add=true --set fail=true --step 100% ||
  await default pm/rolled-back .status.rollout.phase RolledBack
# The first step soaks for a year, so the command is cut short.
timeout 10 kubegraft load keeper.wasm --name rolling --set add=true \
  --step 50% --step 100% --soak 31536000 || await default pm/rolling .status.rollout.switched 1

kubectl label -n serving store/unlabelled managed-
kubectl delete -n serving store/orphaned --cascade=orphan --wait=false
await serving store/unlabelled .status.closing held
await serving store/orphaned .status.closing held
until ! kubectl get -n serving store/orphaned -o 'jsonpath={.metadata.finalizers}' | grep -q '"orphan"'; do
  sleep 1
done
await rolled-back store/a .status.failures 0
await default pm/rolled-back .status.failing 0
kubectl wait deployments --all --all-namespaces --for condition=Available --timeout 120s

save() {
  file=$1
  shift
  kubectl get --all-namespaces --show-managed-fields -o yaml "$@" >"cluster/$file.yaml"
}
mkdir -p cluster
save crds crds --field-selector metadata.name=stores.compat.example.com
save namespaces namespaces -l 'kubernetes.io/metadata.name in (serving,blocked,rolling,rolled-back)'
save rbac serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings -l kubegraft.dev/rights-of
save storage configmaps -l kubegraft.dev/storage
save policymodules policymodules
save parents stores
save children configmaps,secrets,persistentvolumeclaims,deployments -l kubegraft.dev/module
kubegraft install -o yaml | kubectl get -f - --show-managed-fields -o yaml >cluster/installation.yaml

kubegraft record store/a -n serving --name serving >recording.json
kubegraft replay recording.json keeper.wasm --scenario >scenario.yaml
