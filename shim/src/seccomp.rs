//! The system call filter: the tables say what is refused and why, and `Filter` turns them into one BPF program.
//!
//! One program has to give several different errors and close the x32 ABI. A filter library would need one program for
//! each error, and loading a program is a tenth of the whole start-up.

use std::io;

use libc::{
    AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET,
    BPF_W, EAFNOSUPPORT, ENOSYS, EPERM, c_long, sock_filter,
};

use crate::error::checked;

#[cfg(target_arch = "x86_64")]
const NATIVE_ABI: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const NATIVE_ABI: u32 = 0xc000_00b7;

// Calls added since Linux 5.1 have the same number on every architecture.
const SYS_FCHMODAT2: c_long = 452;
const SYS_OPEN_TREE_ATTR: c_long = 467;
/// The first call that these tables have not considered. x32 calls have bit 30 set, so they are past it too.
const FIRST_UNKNOWN: u32 = 470;

#[rustfmt::skip]
const REFUSED: &[c_long] = &[
    // Namespaces and mounts.
    libc::SYS_setns, libc::SYS_mount, libc::SYS_umount2, libc::SYS_pivot_root, libc::SYS_chroot, libc::SYS_open_tree,
    SYS_OPEN_TREE_ATTR, libc::SYS_move_mount, libc::SYS_fsopen, libc::SYS_fsconfig, libc::SYS_fsmount, libc::SYS_fspick,
    libc::SYS_mount_setattr,
    // Opens a file without walking its path.
    libc::SYS_open_by_handle_at,
    // Large parts of the kernel that ordinary work does not need. What io_uring does, seccomp never sees.
    libc::SYS_bpf, libc::SYS_perf_event_open, libc::SYS_userfaultfd, libc::SYS_fanotify_init,
    libc::SYS_io_uring_setup, libc::SYS_io_uring_enter, libc::SYS_io_uring_register,
    // Keyrings have no namespace, and hold the user's credentials.
    libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key,
    // The machine itself.
    libc::SYS_init_module, libc::SYS_finit_module, libc::SYS_delete_module, libc::SYS_kexec_load,
    libc::SYS_kexec_file_load, libc::SYS_reboot, libc::SYS_swapon, libc::SYS_swapoff, libc::SYS_acct, libc::SYS_syslog,
    libc::SYS_quotactl, libc::SYS_quotactl_fd, libc::SYS_vhangup,
    #[cfg(target_arch = "x86_64")] libc::SYS_iopl,
    #[cfg(target_arch = "x86_64")] libc::SYS_ioperm,
    #[cfg(target_arch = "x86_64")] libc::SYS_modify_ldt,
];

/// With no IPC namespace, these would reach the host's objects.
#[rustfmt::skip]
const SHARED_IPC: &[c_long] = &[
    libc::SYS_shmget, libc::SYS_shmat, libc::SYS_shmctl, libc::SYS_msgget, libc::SYS_msgsnd, libc::SYS_msgrcv,
    libc::SYS_msgctl, libc::SYS_semget, libc::SYS_semop, libc::SYS_semtimedop, libc::SYS_semctl, libc::SYS_mq_open,
    libc::SYS_mq_unlink,
];

const NEW_NAMESPACE: i32 = libc::CLONE_NEWUSER
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUTS
    | libc::CLONE_NEWCGROUP;

/// Each call that sets a file's mode, with the position of that argument.
#[rustfmt::skip]
const SETS_MODE: &[(c_long, u32)] = &[
    (libc::SYS_fchmod, 1), (libc::SYS_fchmodat, 2), (SYS_FCHMODAT2, 2), (libc::SYS_mknodat, 2),
    #[cfg(target_arch = "x86_64")] (libc::SYS_chmod, 1),
    #[cfg(target_arch = "x86_64")] (libc::SYS_mknod, 1),
    #[cfg(target_arch = "x86_64")] (libc::SYS_creat, 1),
];

/// Each call whose mode counts only with certain flags, with the position of the flags. The mode follows them.
#[rustfmt::skip]
const OPENS: &[(c_long, u32)] = &[(libc::SYS_openat, 2), #[cfg(target_arch = "x86_64")] (libc::SYS_open, 1)];

pub struct Setting {
    pub namespaces: bool,
    /// Whether Landlock keeps the host's Unix sockets out of reach.
    pub sockets_governed: bool,
    /// Whether mounts or Landlock keep a command from cutting short a file that it may not write.
    pub truncation_governed: bool,
    /// Whether the files that a command creates may belong to root.
    pub root: bool,
}

pub fn install(setting: &Setting) -> io::Result<()> {
    let mut filter = Filter::new();
    filter.refuse(REFUSED, EPERM);
    // Its flags are in memory, where a filter cannot look. C libraries fall back to `clone`.
    filter.refuse(&[libc::SYS_clone3], ENOSYS);
    filter.refuse_bits(libc::SYS_clone, 0, NEW_NAMESPACE);
    filter.refuse_bits(libc::SYS_unshare, 0, NEW_NAMESPACE | libc::CLONE_NEWTIME);
    // Both type into a terminal.
    filter.by_value(libc::SYS_ioctl, 1, &[libc::TIOCSTI as i32, libc::TIOCLINUX as i32], fail(EPERM), ALLOW);

    // Other families, vsock among them, are not held by a network namespace, or are seldom-used kernel code.
    let families: &[i32] = match setting {
        Setting { namespaces: true, .. } => &[AF_UNIX, AF_INET, AF_INET6, AF_NETLINK],
        Setting { sockets_governed: true, .. } => &[AF_UNIX],
        _ => &[],
    };
    filter.by_value(libc::SYS_socket, 0, families, ALLOW, fail(EAFNOSUPPORT));
    if families.is_empty() {
        // One end of a datagram pair can send to any path.
        let flags = [0, libc::SOCK_CLOEXEC, libc::SOCK_NONBLOCK, libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK];
        let connected = [libc::SOCK_STREAM, libc::SOCK_SEQPACKET].map(|kind| flags.map(|flag| kind | flag));
        filter.by_value(libc::SYS_socketpair, 1, connected.as_flattened(), ALLOW, fail(EPERM));
    }
    if !setting.namespaces {
        filter.refuse(SHARED_IPC, EPERM);
    }
    if !setting.truncation_governed {
        filter.refuse(&[libc::SYS_truncate], EPERM);
        filter.refuse(&[libc::SYS_openat2], ENOSYS);
        OPENS.iter().for_each(|&(call, flags)| filter.refuse_truncating_unwritten(call, flags));
    }
    if setting.root {
        // A set-user-id program left in the workspace would make any local user root.
        SETS_MODE.iter().for_each(|&(call, mode)| filter.refuse_bits(call, mode, libc::S_ISUID as i32));
        OPENS.iter().for_each(|&(call, flags)| filter.refuse_creating_setuid(call, flags));
        filter.refuse(&[libc::SYS_openat2], ENOSYS);
    }
    filter.load()
}

const ALLOW: sock_filter = statement(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW);

const fn fail(errno: i32) -> sock_filter {
    statement(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | errno as u32)
}

const fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

/// Skips `yes` or `no` instructions.
fn jump(test: u32, k: u32, yes: usize, no: usize) -> sock_filter {
    sock_filter { code: (BPF_JMP | test | BPF_K) as u16, jt: yes as u8, jf: no as u8, k }
}

/// Loads a word of `struct seccomp_data`.
fn word(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

/// Loads an argument's low half, which is all that the kernel uses of those tested here.
fn argument(position: u32) -> sock_filter {
    word(16 + 8 * position)
}

/// Between rules, the accumulator holds the call's number.
struct Filter(Vec<sock_filter>);

impl Filter {
    fn new() -> Self {
        let foreign = [word(4), jump(BPF_JEQ, NATIVE_ABI, 1, 0), fail(ENOSYS)];
        let unknown = [word(0), jump(BPF_JGE, FIRST_UNKNOWN, 0, 1), fail(ENOSYS)];
        Self([foreign, unknown].concat())
    }

    fn refuse(&mut self, calls: &[c_long], errno: i32) {
        let last = calls.len() - 1;
        let tests = calls.iter().enumerate();
        self.0.extend(tests.map(|(at, &call)| jump(BPF_JEQ, call as u32, last - at, usize::from(at == last))));
        self.0.push(fail(errno));
    }

    fn refuse_bits(&mut self, call: c_long, position: u32, bits: i32) {
        self.on(call, &[argument(position), jump(BPF_JSET, bits as u32, 0, 1), fail(EPERM), ALLOW]);
    }

    fn refuse_creating_setuid(&mut self, call: c_long, flags: u32) {
        let creates = (libc::O_CREAT | libc::O_TMPFILE & !libc::O_DIRECTORY) as u32;
        let setuid = jump(BPF_JSET, libc::S_ISUID, 0, 1);
        self.on(
            call,
            &[argument(flags), jump(BPF_JSET, creates, 0, 3), argument(flags + 1), setuid, fail(EPERM), ALLOW],
        );
    }

    /// `O_TRUNC` works on a file that is not opened for writing too. Other calls go on to later rules.
    fn refuse_truncating_unwritten(&mut self, call: c_long, flags: u32) {
        let relevant = statement(libc::BPF_ALU | libc::BPF_AND | BPF_K, (libc::O_TRUNC | libc::O_ACCMODE) as u32);
        let [reading, neither] = [libc::O_RDONLY, libc::O_ACCMODE].map(|mode| (libc::O_TRUNC | mode) as u32);
        let tests = [jump(BPF_JEQ, reading, 1, 0), jump(BPF_JEQ, neither, 0, 1)];
        self.on(call, &[argument(flags), relevant, tests[0], tests[1], fail(EPERM), word(0)]);
    }

    fn by_value(&mut self, call: c_long, position: u32, values: &[i32], listed: sock_filter, other: sock_filter) {
        let mut body = vec![argument(position)];
        body.extend(values.iter().enumerate().map(|(at, &value)| jump(BPF_JEQ, value as u32, values.len() - at, 0)));
        body.extend([other, listed]);
        self.on(call, &body);
    }

    /// Every way through `body` must return, or load the call's number again.
    fn on(&mut self, call: c_long, body: &[sock_filter]) {
        self.0.push(jump(BPF_JEQ, call as u32, 0, body.len()));
        self.0.extend(body);
    }

    fn load(mut self) -> io::Result<()> {
        self.0.push(ALLOW);
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_mut_ptr() };
        // SAFETY: `program` points at `len` instructions, which the kernel copies before the call returns.
        checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &raw const program) })?;
        Ok(())
    }
}
