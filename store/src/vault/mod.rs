//! A session's placeholders and the personal data behind them.
