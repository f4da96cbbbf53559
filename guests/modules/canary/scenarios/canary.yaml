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
        status: { conditions: [{ type: CanaryChecksSucceeding, reason: CanaryChecksPending }] }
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
---
version: 1
name: the Route is checked once a minute, and the fifth failure in a row counts
settings: { image: operator:1 }
given: ../example.yaml
answers: [&passes { query: probe, targets: "https://canary.example", answer: { millis: 0, result: passed } }]
steps:
  - edit:
      Route/canary:
        spec: { host: canary.example }
        status:
          ingress: [{ routerName: default, conditions: [{ type: Admitted, status: "True" }] }]
    expect: &succeeding
      IngressController/default: { status: { conditions: [{ type: CanaryChecksSucceeding, status: "True" }] } }
  - advance: 59s
    answers: [{ query: probe, answer: { millis: 0, result: failed, why: the router is down } }]
    writes: []
  - { advance: 1s, events: [CanaryCheckFailed: the router is down] }
  - advance: 1m
  - advance: 1m
  - { advance: 1m, expect: *succeeding }
  - advance: 1m
    expect:
      IngressController/default:
        status: { conditions: [{ status: "False", reason: CanaryChecksRepetitiveFailures }] }
  - { advance: 1m, answers: [*passes], expect: *succeeding }
