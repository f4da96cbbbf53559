//! The docs agree with the code, and their commands work as written.

mod commands;
mod examples;
mod guarantees;
mod links;
mod reasons;
mod terminal;
mod tree;
