//! What the API server fills in or respells on the common built-in kinds. Only previews use this.

use serde_json::Value;

use crate::model::json;
use crate::model::quantity::Quantity;

/// Whether an object means the same with this field as without. `siblings` holds the field.
pub(super) fn is_implied(key: &str, value: &Value, siblings: &Value) -> bool {
    let is = |defaults: &[&str]| {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        defaults.contains(&text.as_str())
    };
    match key {
        // For these, the zero value is a choice.
        "replicas" | "emptyDir" | "podSelector" | "namespaceSelector" | "storageClassName" => false,
        "allowPrivilegeEscalation" | "automountServiceAccountToken" | "enableServiceLinks" => false,
        "runAsUser" | "runAsGroup" | "fsGroup" | "minAvailable" => false,
        "apiVersion" => is(&["v1"]),
        "defaultMode" => is(&["420"]),
        "dnsPolicy" => is(&["ClusterFirst"]),
        "externalTrafficPolicy" | "internalTrafficPolicy" => is(&["Cluster"]),
        "failureThreshold" => is(&["3"]),
        "imagePullPolicy" => {
            let image = siblings["image"].as_str().unwrap_or_default();
            let last = image.rsplit('/').next().unwrap_or_default();
            is(&[if last.contains(':') && !last.ends_with(":latest") {
                "IfNotPresent"
            } else {
                "Always"
            }])
        }
        "kind" => is(&["PersistentVolumeClaim"]),
        "maxSurge" | "maxUnavailable" => is(&["25%", "0", "1"]),
        "periodSeconds" | "revisionHistoryLimit" => is(&["10"]),
        "phase" => is(&["Pending"]),
        "podManagementPolicy" => is(&["OrderedReady"]),
        "progressDeadlineSeconds" => is(&["600"]),
        "protocol" => is(&["TCP"]),
        "restartPolicy" => is(&["Always"]),
        "schedulerName" => is(&["default-scheduler"]),
        "scheme" => is(&["HTTP"]),
        "serviceAccount" => *value == siblings["serviceAccountName"],
        "sessionAffinity" => is(&["None"]),
        "successThreshold" | "timeoutSeconds" => is(&["1"]),
        "targetPort" => *value == siblings["port"],
        "terminationGracePeriodSeconds" => is(&["30"]),
        "terminationMessagePath" => is(&["/dev/termination-log"]),
        "terminationMessagePolicy" => is(&["File"]),
        "type" => is(&["", "ClusterIP", "Opaque", "RollingUpdate"]),
        "volumeMode" => is(&["Filesystem"]),
        "whenDeleted" | "whenScaled" => is(&["Retain"]),
        "deprecated.daemonset.template.generation" => true,
        "data" | "binaryData" | "labels" | "nodeSelector" => json::is_zero(value),
        _ => match value {
            Value::Object(fields) => {
                fields.iter().all(|(key, field)| is_implied(key, field, value))
            }
            _ => json::is_zero(value),
        },
    }
}

/// Whether two values are one quantity, such as `1000m` and `1`.
pub(super) fn same_quantity(a: &Value, b: &Value) -> bool {
    Quantity::from_json(a).is_some_and(|a| Some(a) == Quantity::from_json(b))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn quantities_compare_by_value() {
        for (a, b) in [
            (json!("1000m"), json!(1)),
            (json!("1024Mi"), json!("1Gi")),
            (json!("1e3"), json!("1k")),
        ] {
            assert!(same_quantity(&a, &b), "{a} {b}");
        }
        assert!(!same_quantity(&json!("1G"), &json!("1Gi")));
        assert!(!same_quantity(&json!("some"), &json!("other")));
    }
}
