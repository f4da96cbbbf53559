//! Why pods cannot really run.

/// Why pods cannot really run.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(
        "pods cannot really run here, because this machine forbids user namespaces: {0}. It takes \
         Linux, with the sysctl user.max_user_namespaces above 0 and, on Ubuntu, \
         kernel.apparmor_restrict_unprivileged_userns at 0"
    )]
    NoUserNamespaces(std::io::Error),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}
