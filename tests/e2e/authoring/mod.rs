//! The commands that a module's author uses.

mod build;
mod new;
mod python;
mod render;
mod scenarios;
mod tutorial;
