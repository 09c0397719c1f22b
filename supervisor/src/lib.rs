//! The `cordon` and `cordon-sh` programs.

pub mod cli;
mod commands;
