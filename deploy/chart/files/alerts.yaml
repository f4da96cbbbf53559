groups:
  - name: kubegraft
    rules:
      - alert: KubegraftNoLeader
        # A class that had hosts in the last hour still counts when all of them are gone.
        expr: |
          max by (name) (max_over_time(leader_election_master_status{name=~"kubegraft-.+"}[1h]))
          unless max by (name) (leader_election_master_status) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No host holds the Lease {{ $labels.name }}, so its modules do nothing.
          description: See `kubectl -n kubegraft-system get pods,leases` and the hosts' logs.
      - alert: KubegraftModuleNotReady
        expr: |
          max by (controller) (kubegraft_module_ready) == 0
          unless on (controller) kubegraft_rollout_phase == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Module {{ $labels.controller }} is not as its spec asks.
          description: "`kubegraft status {{ $labels.controller }}` gives the cause."
      - alert: KubegraftParentsFailing
        expr: max by (controller) (kubegraft_failing_parents) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Module {{ $labels.controller }} fails for {{ $value }} of its parents.
          description: "`kubegraft status {{ $labels.controller }}` lists them."
      - alert: KubegraftRolloutStopped
        expr: max by (controller, phase) (kubegraft_rollout_phase{phase!="Progressing"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The new revision of module {{ $labels.controller }} is {{ $labels.phase }}.
          description: "`kubegraft status {{ $labels.controller }}` says why."
      - alert: KubegraftWatchStale
        expr: max by (controller, kind) (kubegraft_watch_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Module {{ $labels.controller }} has heard nothing of {{ $labels.kind }} for minutes.
          description: The host's log says why the watch fails. Most often a right was removed.
      - alert: KubegraftWritesFailing
        # 404 and 409 are lost races, which the next pass mends.
        expr: |
          sum by (controller) (rate(kubegraft_writes_total{code!~"2..|404|409"}[10m]))
          / sum by (controller) (rate(kubegraft_writes_total[10m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a quarter of the writes of module {{ $labels.controller }} fail.
          description: The parents' events give the API server's reasons.
      - alert: KubegraftQueueSlow
        expr: |
          histogram_quantile(0.9, sum by (controller, le) (rate(workqueue_queue_duration_seconds_bucket[10m]))) > 10
          and on (controller) kubegraft_module_ready
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Parents of module {{ $labels.controller }} wait over 10 s for a pass.
          description: Raise spec.limits.workers or the host's CPU, or give the module its own class.
