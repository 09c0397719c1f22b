//! Consults the rules about a tool call.
