//! Writes events to the audit log.
