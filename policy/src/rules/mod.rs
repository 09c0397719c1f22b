//! Ordered `allow`, `deny` and `ask` rules over tool calls.
