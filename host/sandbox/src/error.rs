//! The error of loading a module.

/// Why a module cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The fault is in the module, and trying again will not help.
    #[error("{0}")]
    Module(String),
    /// The fault is in this machine, such as a full disk.
    #[error("{0}")]
    Machine(String),
}
