//! The three ways to run ArangoDB.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Single,
    ActiveFailover,
    Cluster,
}

impl Mode {
    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "Single" => Some(Self::Single),
            "ActiveFailover" => Some(Self::ActiveFailover),
            "Cluster" => Some(Self::Cluster),
            _ => None,
        }
    }
}
