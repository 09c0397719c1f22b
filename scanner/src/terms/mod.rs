//! Dictionary terms and protected data sets.
