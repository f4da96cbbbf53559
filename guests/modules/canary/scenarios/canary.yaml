version: 1
name: the children appear in order, and the condition follows the Route
settings: { image: operator:1 }
given: ../example.yaml
steps:
  - writes:
      - create Namespace/openshift-ingress-canary
      - create DaemonSet/ingress-canary
      - create Service/ingress-canary
      - create Route/canary
    snapshot: created
  - edit:
      Route/canary:
        status:
          ingress: [{ routerName: default, conditions: [{ type: Admitted, status: "True" }] }]
    expect:
      IngressController/default:
        status: { conditions: [{ type: CanaryChecksSucceeding, reason: CanaryChecksNotRun }] }
  - swap: { settings: { image: operator:2 } }
    writes: [update DaemonSet/ingress-canary]
    expect:
      DaemonSet/ingress-canary: { spec: { template: { spec: { containers: [{ image: operator:2 }] } } } }
  - delete: IngressController/default
    expect: { DaemonSet/ingress-canary: present, Route/canary: present }
---
version: 1
name: the guarded fields are reset, and other edits stay
settings: { image: operator:1 }
given: ../example.yaml
steps:
  - edit:
      DaemonSet/ingress-canary:
        spec: { minReadySeconds: 5, template: { spec: { priorityClassName: other } } }
    expect:
      DaemonSet/ingress-canary:
        spec: { minReadySeconds: 5, template: { spec: { priorityClassName: system-cluster-critical } } }
  - delete: Namespace/openshift-ingress-canary
    expect:
      DaemonSet/ingress-canary: { spec: { minReadySeconds: null } }
      Route/canary: present
---
version: 1
name: without Routes, everything else runs
settings: { image: operator:1 }
without: Route
given: ../example.yaml
steps:
  - expect:
      Service/ingress-canary: present
      Route/*: absent
      IngressController/default: { status: { conditions: [{ reason: CanaryRouteDoesNotExist }] } }
---
version: 1
name: with no image, nothing is written
given: ../example.yaml
steps:
  - writes: []
    expect:
      IngressController/default: { status: null }
