apiVersion: v1
items:
- apiVersion: kubegraft.dev/v1alpha1
  kind: PolicyModule
  metadata:
    creationTimestamp: "2026-12-29T06:28:27Z"
    finalizers:
    - kubegraft.dev/release-parents
    generation: 2
    managedFields:
    - apiVersion: kubegraft.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"kubegraft.dev/release-parents": {}
        f:spec:
          .: {}
          f:mode: {}
          f:namespaces: {}
          f:source:
            .: {}
            f:configMaps: {}
            f:sha256: {}
      manager: kubegraft
      operation: Update
      time: "2026-12-29T06:28:27Z"
    - apiVersion: kubegraft.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:activeDigest: {}
          f:activeRevision: {}
          f:conditions: {}
          f:failing: {}
          f:observedGeneration: {}
          f:parentKind: {}
          f:preview:
            .: {}
            f:changed: {}
            f:creates: {}
            f:deletes: {}
            f:failures: {}
            f:parents: {}
            f:restarts: {}
            f:updates: {}
          f:revisions: {}
          f:rollout:
            .: {}
            f:message: {}
            f:phase: {}
            f:revision:
              .: {}
              f:id: {}
              f:settings:
                .: {}
                f:drop: {}
              f:source:
                .: {}
                f:configMaps: {}
                f:sha256: {}
            f:started: {}
      manager: kubegraft
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:35Z"
    - apiVersion: kubegraft.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:settings:
            .: {}
            f:drop: {}
      manager: kubegraft-cli
      operation: Update
      time: "2026-12-29T06:28:35Z"
    name: blocked
    resourceVersion: "500"
    uid: 5227bed7-d97f-4471-851e-43553066c8f3
  spec:
    mode: Active
    namespaces:
    - blocked
    settings:
      drop: true
    source:
      configMaps:
      - module-3fb1f0fedf4a1efc-e90d9aa8-0
      sha256: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
  status:
    activeDigest: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
    activeRevision: 8413c62a3ea9f4e4
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:35Z"
      message: 'revision 5a8a2210c938120e is blocked: it would delete ConfigMap blocked/a-plain.
        To go ahead all the same, set spec.rollout.approved to 5a8a2210c938120e, as
        `--approve` does; revision 8413c62a3ea9f4e4 keeps serving'
      observedGeneration: 2
      reason: Blocked
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T06:28:35Z"
      message: 'revision 5a8a2210c938120e is blocked: it would delete ConfigMap blocked/a-plain.
        To go ahead all the same, set spec.rollout.approved to 5a8a2210c938120e, as
        `--approve` does; revision 8413c62a3ea9f4e4 keeps serving'
      observedGeneration: 2
      reason: Blocked
      status: "True"
      type: Stalled
    failing: 0
    observedGeneration: 2
    parentKind: Store.compat.example.com
    preview:
      changed: 1
      creates: 0
      deletes: 1
      failures: 0
      parents: 1
      restarts: 0
      updates: 0
    revisions:
    - id: 8413c62a3ea9f4e4
      source:
        configMaps:
        - module-3fb1f0fedf4a1efc-e90d9aa8-0
        sha256: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
    rollout:
      message: 'revision 5a8a2210c938120e is blocked: it would delete ConfigMap blocked/a-plain.
        To go ahead all the same, set spec.rollout.approved to 5a8a2210c938120e, as
        `--approve` does'
      phase: Blocked
      revision:
        id: 5a8a2210c938120e
        settings:
          drop: true
        source:
          configMaps:
          - module-3fb1f0fedf4a1efc-e90d9aa8-0
          sha256: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
      started: "2026-12-29T06:28:35Z"
- apiVersion: kubegraft.dev/v1alpha1
  kind: PolicyModule
  metadata:
    creationTimestamp: "2026-12-29T06:28:33Z"
    finalizers:
    - kubegraft.dev/release-parents
    generation: 2
    managedFields:
    - apiVersion: kubegraft.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"kubegraft.dev/release-parents": {}
        f:spec:
          .: {}
          f:mode: {}
          f:namespaces: {}
          f:source:
            .: {}
            f:configMaps: {}
            f:sha256: {}
      manager: kubegraft
      operation: Update
      time: "2026-12-29T06:28:33Z"
    - apiVersion: kubegraft.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:rollout:
            .: {}
            f:steps: {}
          f:settings:
            .: {}
            f:add: {}
            f:fail: {}
      manager: kubegraft-cli
      operation: Update
      time: "2026-12-29T06:28:35Z"
    - apiVersion: kubegraft.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:activeDigest: {}
          f:activeRevision: {}
          f:conditions: {}
          f:failing: {}
          f:observedGeneration: {}
          f:parentKind: {}
          f:revisions: {}
          f:rollout:
            .: {}
            f:message: {}
            f:phase: {}
            f:revision:
              .: {}
              f:id: {}
              f:settings:
                .: {}
                f:add: {}
                f:fail: {}
              f:source:
                .: {}
                f:configMaps: {}
                f:sha256: {}
            f:started: {}
      manager: kubegraft
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:36Z"
    name: rolled-back
    resourceVersion: "513"
    uid: 85cbcbf4-8b04-4bdd-9142-e59173ffc965
  spec:
    mode: Active
    namespaces:
    - rolled-back
    rollout:
      steps:
      - percent: 100
    settings:
      add: true
      fail: true
    source:
      configMaps:
      - module-3fb1f0fedf4a1efc-e90d9aa8-0
      sha256: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
  status:
    activeDigest: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
    activeRevision: 8413c62a3ea9f4e4
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:35Z"
      message: 'revision bab20abdebf9439d was rolled back at step 1: Store rolled-back/a
        fails (WriteFailed: cannot create ConfigMap rolled-back/a-refused: ConfigMap
        "a-refused" is invalid: data[not a key]: Invalid value: "not a key": a valid
        config key must consist of alphanumeric characters, ''-'', ''_'' or ''.''
        (e.g. ''key.name'',  or ''KEY_NAME'',  or ''key-name'', regex used for validation
        is ''[-._a-zA-Z0-9]+'')); revision 8413c62a3ea9f4e4 keeps serving'
      observedGeneration: 2
      reason: RolledBack
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T06:28:36Z"
      message: 'revision bab20abdebf9439d was rolled back at step 1: Store rolled-back/a
        fails (WriteFailed: cannot create ConfigMap rolled-back/a-refused: ConfigMap
        "a-refused" is invalid: data[not a key]: Invalid value: "not a key": a valid
        config key must consist of alphanumeric characters, ''-'', ''_'' or ''.''
        (e.g. ''key.name'',  or ''KEY_NAME'',  or ''key-name'', regex used for validation
        is ''[-._a-zA-Z0-9]+'')); revision 8413c62a3ea9f4e4 keeps serving'
      observedGeneration: 2
      reason: RolledBack
      status: "True"
      type: Stalled
    failing: 0
    observedGeneration: 2
    parentKind: Store.compat.example.com
    revisions:
    - id: 8413c62a3ea9f4e4
      source:
        configMaps:
        - module-3fb1f0fedf4a1efc-e90d9aa8-0
        sha256: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
    rollout:
      message: 'revision bab20abdebf9439d was rolled back at step 1: Store rolled-back/a
        fails (WriteFailed: cannot create ConfigMap rolled-back/a-refused: ConfigMap
        "a-refused" is invalid: data[not a key]: Invalid value: "not a key": a valid
        config key must consist of alphanumeric characters, ''-'', ''_'' or ''.''
        (e.g. ''key.name'',  or ''KEY_NAME'',  or ''key-name'', regex used for validation
        is ''[-._a-zA-Z0-9]+''))'
      phase: RolledBack
      revision:
        id: bab20abdebf9439d
        settings:
          add: true
          fail: true
        source:
          configMaps:
          - module-3fb1f0fedf4a1efc-e90d9aa8-0
          sha256: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
      started: "2026-12-29T06:28:36Z"
- apiVersion: kubegraft.dev/v1alpha1
  kind: PolicyModule
  metadata:
    creationTimestamp: "2026-12-29T06:28:32Z"
    finalizers:
    - kubegraft.dev/release-parents
    generation: 2
    managedFields:
    - apiVersion: kubegraft.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"kubegraft.dev/release-parents": {}
        f:spec:
          .: {}
          f:mode: {}
          f:namespaces: {}
          f:source:
            .: {}
            f:configMaps: {}
            f:sha256: {}
      manager: kubegraft
      operation: Update
      time: "2026-12-29T06:28:32Z"
    - apiVersion: kubegraft.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:activeDigest: {}
          f:activeRevision: {}
          f:conditions: {}
          f:failing: {}
          f:observedGeneration: {}
          f:parentKind: {}
          f:revisions: {}
          f:rollout:
            .: {}
            f:cutoffs: {}
            f:phase: {}
            f:revision:
              .: {}
              f:id: {}
              f:settings:
                .: {}
                f:add: {}
              f:source:
                .: {}
                f:configMaps: {}
                f:sha256: {}
            f:started: {}
            f:steps: {}
            f:switched: {}
            f:unreadyBefore: {}
      manager: kubegraft
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:36Z"
    - apiVersion: kubegraft.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:rollout:
            .: {}
            f:soakSeconds: {}
            f:steps: {}
          f:settings:
            .: {}
            f:add: {}
      manager: kubegraft-cli
      operation: Update
      time: "2026-12-29T06:28:36Z"
    name: rolling
    resourceVersion: "517"
    uid: bc294777-598f-4433-9f2b-4574376b7050
  spec:
    mode: Active
    namespaces:
    - rolling
    rollout:
      soakSeconds: 31536000
      steps:
      - percent: 50
      - percent: 100
    settings:
      add: true
    source:
      configMaps:
      - module-3fb1f0fedf4a1efc-e90d9aa8-0
      sha256: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
  status:
    activeDigest: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
    activeRevision: 8413c62a3ea9f4e4
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:36Z"
      message: 'revision 81d711fa100065af, step 1 of 2: 1 of 2 parents'
      observedGeneration: 2
      reason: RollingOut
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T06:28:36Z"
      message: 'revision 81d711fa100065af, step 1 of 2: 1 of 2 parents'
      observedGeneration: 2
      reason: RollingOut
      status: "True"
      type: Reconciling
    failing: 0
    observedGeneration: 2
    parentKind: Store.compat.example.com
    revisions:
    - id: 8413c62a3ea9f4e4
      source:
        configMaps:
        - module-3fb1f0fedf4a1efc-e90d9aa8-0
        sha256: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
    rollout:
      cutoffs:
      - 2ff79f615c79
      phase: Progressing
      revision:
        id: 81d711fa100065af
        settings:
          add: true
        source:
          configMaps:
          - module-3fb1f0fedf4a1efc-e90d9aa8-0
          sha256: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
      started: "2026-12-29T06:28:36Z"
      steps:
      - percent: 50
      switched: 1
      unreadyBefore: []
- apiVersion: kubegraft.dev/v1alpha1
  kind: PolicyModule
  metadata:
    creationTimestamp: "2026-12-29T06:28:31Z"
    finalizers:
    - kubegraft.dev/release-parents
    generation: 2
    managedFields:
    - apiVersion: kubegraft.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"kubegraft.dev/release-parents": {}
        f:spec:
          .: {}
          f:mode: {}
          f:namespaces: {}
          f:source:
            .: {}
            f:configMaps: {}
            f:sha256: {}
      manager: kubegraft
      operation: Update
      time: "2026-12-29T06:28:31Z"
    - apiVersion: kubegraft.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:activeDigest: {}
          f:activeRevision: {}
          f:conditions: {}
          f:failing: {}
          f:observedGeneration: {}
          f:parentKind: {}
          f:revisions: {}
      manager: kubegraft
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:34Z"
    - apiVersion: kubegraft.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:settings:
            .: {}
            f:add: {}
      manager: kubegraft-cli
      operation: Update
      time: "2026-12-29T06:28:34Z"
    name: serving
    resourceVersion: "497"
    uid: 1f78dd4a-2f23-4694-a851-f28f979f3c7c
  spec:
    mode: Active
    namespaces:
    - serving
    settings:
      add: true
    source:
      configMaps:
      - module-3fb1f0fedf4a1efc-e90d9aa8-0
      sha256: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
  status:
    activeDigest: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
    activeRevision: 81d711fa100065af
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:34Z"
      message: revision 81d711fa100065af is active
      observedGeneration: 2
      reason: Active
      status: "True"
      type: Ready
    failing: 0
    observedGeneration: 2
    parentKind: Store.compat.example.com
    revisions:
    - id: 81d711fa100065af
      settings:
        add: true
      source:
        configMaps:
        - module-3fb1f0fedf4a1efc-e90d9aa8-0
        sha256: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
    - id: 8413c62a3ea9f4e4
      source:
        configMaps:
        - module-3fb1f0fedf4a1efc-e90d9aa8-0
        sha256: 3fb1f0fedf4a1efcf5f3558823474eb11facc1e10e1e40c46ea1a8ac856fb49a
kind: List
metadata:
  resourceVersion: ""
