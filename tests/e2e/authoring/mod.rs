//! The commands that a module's author uses.

mod build;
mod new;
mod python;
mod reader;
mod render;
mod scenarios;
mod tutorial;
