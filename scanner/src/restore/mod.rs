//! Puts values back in place of their placeholders.
