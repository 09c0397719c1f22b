//! What a process does to itself, for PID 1 and for the supervisor, which has no `unsafe` of its own.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd};

use rustix::process::Signal;

use crate::error::checked;

/// Signals that arrive through a descriptor. They stay blocked in this thread, and in threads that it starts.
pub struct Signals(File);

impl Signals {
    pub fn catch(signals: &[Signal]) -> io::Result<Self> {
        let set = signal_set(signals);
        // SAFETY: `set` is initialised, and both calls only read it. The new descriptor has no other owner.
        unsafe {
            checked(libc::sigprocmask(libc::SIG_BLOCK, &set, std::ptr::null_mut()))?;
            let descriptor = checked(libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?;
            Ok(Self(File::from_raw_fd(descriptor as i32)))
        }
    }

    /// The next pending signal.
    pub fn pending(&self) -> Option<Signal> {
        let mut info = [0; size_of::<libc::signalfd_siginfo>()];
        (&self.0).read_exact(&mut info).ok()?;
        Signal::from_named_raw(i32::from_ne_bytes(*info.first_chunk()?))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub(crate) fn signal_set(signals: &[Signal]) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set, and `sigaddset` only changes bits in it.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal.as_raw());
        }
        set.assume_init()
    }
}

pub(crate) fn block_all_signals() {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigfillset` initialises the set, and `sigprocmask` only reads it.
    unsafe {
        libc::sigfillset(set.as_mut_ptr());
        libc::sigprocmask(libc::SIG_BLOCK, set.as_ptr(), std::ptr::null_mut());
    }
}

/// Whether the caller had this signal ignored, as `nohup` does.
pub fn is_ignored(signal: Signal) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action this only fills in the old one, and all zeroes is a valid `sigaction`.
    unsafe {
        libc::sigaction(signal.as_raw(), std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

pub(crate) fn set_ignored(signal: i32, ignored: bool) {
    // SAFETY: neither disposition runs any code of ours.
    unsafe { libc::signal(signal, if ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

/// Marks every descriptor above the standard three close-on-exec, so that a daemon holds none of its caller's.
pub fn keep_descriptors_from_children() -> io::Result<()> {
    // SAFETY: this changes a flag, and closes nothing.
    checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) }).map(drop)
}

/// Closes every descriptor above the standard three, except `kept`.
///
/// # Safety
/// Nothing may use or drop the owner of any other descriptor afterwards.
pub(crate) unsafe fn close_all_but(kept: [BorrowedFd; 2]) -> io::Result<()> {
    let mut kept = kept.map(|descriptor| descriptor.as_raw_fd() as u32);
    kept.sort_unstable();
    for (first, last) in [(3, kept[0] - 1), (kept[0] + 1, kept[1] - 1), (kept[1] + 1, u32::MAX)] {
        if first <= last {
            // SAFETY: the caller has given these up.
            checked(unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) })?;
        }
    }
    Ok(())
}

/// Overwrites the arguments and environment that this process inherited. Anyone may read `/proc/1/cmdline`.
///
/// # Safety
/// The process must have one thread, and must not read its arguments or environment afterwards.
pub(crate) unsafe fn forget_arguments(title: &CStr) -> io::Result<()> {
    const ARG_START: usize = 48;
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    // The third field is the first after the program's name.
    let fields = stat.rsplit_once(") ").unwrap_or_default().1.split(' ').skip(ARG_START - 3);
    let bounds: Vec<usize> = fields.take(4).filter_map(|field| field.parse().ok()).collect();
    let [arguments, arguments_end, environment, environment_end] = bounds[..] else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    // SAFETY: the kernel reports these two ranges as strings on this process's own stack, which the caller gave up.
    unsafe {
        std::ptr::write_bytes(environment as *mut u8, 0, environment_end - environment);
        let arguments = std::slice::from_raw_parts_mut(arguments as *mut u8, arguments_end - arguments);
        arguments.fill(0);
        let shown = title.count_bytes().min(arguments.len().saturating_sub(1));
        arguments[..shown].copy_from_slice(&title.to_bytes()[..shown]);
    }
    Ok(rustix::thread::set_name(title)?)
}

pub(crate) fn ensure_one_thread() -> io::Result<()> {
    // The folder has two links, and one more for each thread.
    match rustix::fs::stat("/proc/self/task").map(|tasks| tasks.st_nlink) {
        Ok(..=3) => Ok(()),
        Ok(_) => Err(io::Error::other("the supervisor already has threads")),
        Err(error) => Err(io::Error::other(format!("/proc is not mounted ({error})"))),
    }
}

/// Exits without running the destructors and buffers that a forked child shares with its parent.
pub(crate) fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}
