//! Where the C library looks up hosts and users.

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
}

/// A static glibc would load the modules that `nsswitch.conf` names, and crash in those of another version. This keeps
/// it to the ones built in. It comes before any thread is started.
pub fn keep_lookups_built_in() {
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both are C strings that last as long as the program, and no other thread is looking anything up.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
