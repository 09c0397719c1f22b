//! Configuration, rules and shell analysis, which yield a decision and a sandbox plan. Starts no process.

pub mod config;
pub mod network;
pub mod rules;
