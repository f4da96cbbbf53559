//! The error of everything that gets a module's code.

/// Why a module's code cannot be had.
#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    /// The API server is in the way, so nothing is known of the code.
    #[error("{0}")]
    Unavailable(String),
    /// The cluster does not hold the code, and no registry gives it. That may change.
    #[error("{0}")]
    Missing(String),
    /// What is there must not run.
    #[error("{0}")]
    Refused(String),
}
