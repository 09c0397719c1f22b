//! The `cordon` and `cordon-sh` programs.

pub mod cli;
mod commands;
mod run;
mod session;
mod shell;
mod wait;
