//! The master key and the fingerprint key.
