//! The user namespace's id maps.

use std::fs::{self, File};
use std::io;

use rustix::process::{Gid, Pid, Uid, getegid, geteuid};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};

use crate::error::Doing;
use crate::{Error, Stage};

pub fn map(init: Pid, shift: Option<(u32, u32)>) -> Result<(), Error> {
    let write = |file: &str, text: &str| fs::write(format!("/proc/{init}/{file}"), text);
    let Some((uid, gid)) = shift else {
        // The kernel lets a user map their own group only once they cannot drop their other groups.
        return write("setgroups", "deny")
            .and_then(|()| write("uid_map", &format!("{0} {0} 1", geteuid().as_raw())))
            .and_then(|()| write("gid_map", &format!("{0} {0} 1", getegid().as_raw())))
            .doing(Stage::Namespaces, "map the user into a user namespace");
    };
    // Root inside is `id` outside. The other ids keep their numbers, since a file with an unmapped id cannot be written;
    // in a container, which has few ids to give, they are left out.
    let shift_to = |file: &str, id: u32| -> io::Result<()> {
        let below = if id > 1 { format!("1 1 {}\n", id - 1) } else { String::new() };
        let all = format!("0 {id} 1\n{below}{0} {0} {1}", id + 1, u32::MAX - id - 1);
        write(file, &all).or_else(|_| write(file, &format!("0 {id} 1")))
    };
    shift_to("uid_map", uid)
        .and_then(|()| shift_to("gid_map", gid))
        .doing(Stage::Shift, format_args!("become user {uid}"))
}

pub fn namespace(init: Pid) -> Result<File, Error> {
    File::open(format!("/proc/{init}/ns/user")).doing(Stage::Shift, "open the user namespace")
}

/// Leaves the host's root for the namespace's own, which is an ordinary user outside.
pub fn assume() -> Result<(), Error> {
    set_thread_groups(&[])
        .and_then(|()| set_thread_res_gid(Gid::ROOT, Gid::ROOT, Gid::ROOT))
        .and_then(|()| set_thread_res_uid(Uid::ROOT, Uid::ROOT, Uid::ROOT))
        .doing(Stage::Shift, "give up the host's root")
}
