//! The dictionary and the protected data sets.
