//! Kubernetes quantities, such as `500m` and `2Gi`.
