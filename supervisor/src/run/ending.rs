//! Tells the threads of the relay that the command has ended.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rustix::event::{EventfdFlags, PollFlags, eventfd};

use crate::wait::Waiting;

pub struct Ending {
    has_come: AtomicBool,
    bell: OwnedFd,
}

impl Ending {
    pub fn new() -> io::Result<Self> {
        Ok(Self { has_come: AtomicBool::new(false), bell: eventfd(0, EventfdFlags::CLOEXEC)? })
    }

    pub fn announce(&self) {
        self.has_come.store(true, Ordering::Release);
        let _ = rustix::io::write(&self.bell, &1u64.to_ne_bytes());
    }

    pub fn has_come(&self) -> bool {
        self.has_come.load(Ordering::Acquire)
    }

    /// Returns whether `descriptor` became ready before the end and the deadline.
    pub fn wait(&self, descriptor: BorrowedFd, events: PollFlags, deadline: Option<Instant>) -> bool {
        let mut waiting = Waiting::default();
        waiting.read(false, self.bell.as_fd());
        waiting.add(true, descriptor, events);
        waiting.until(deadline).is_ok_and(|ready| matches!(ready[..], [(true, _), ..]))
    }
}
