//! Redacts and restores text for one session.
