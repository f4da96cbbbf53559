//! The names of scenarios and contenders.

use clap::ValueEnum;

/// The name that the command line, the results and the table use.
pub fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
