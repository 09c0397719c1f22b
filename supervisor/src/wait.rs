//! Waits for any of several descriptors.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Descriptors, each with a label.
pub struct Waiting<'a, T> {
    labels: Vec<T>,
    descriptors: Vec<PollFd<'a>>,
}

impl<T> Default for Waiting<'_, T> {
    fn default() -> Self {
        Self { labels: Vec::new(), descriptors: Vec::new() }
    }
}

impl<'a, T> Waiting<'a, T> {
    pub fn add(&mut self, label: T, descriptor: BorrowedFd<'a>, events: PollFlags) {
        self.labels.push(label);
        self.descriptors.push(PollFd::from_borrowed_fd(descriptor, events));
    }

    pub fn read(&mut self, label: T, descriptor: BorrowedFd<'a>) {
        self.add(label, descriptor, PollFlags::IN);
    }

    /// Those that are ready, in the order in which they were added. None are at the deadline.
    pub fn until(mut self, deadline: Option<Instant>) -> io::Result<Vec<(T, PollFlags)>> {
        rustix::io::retry_on_intr(|| {
            let left = deadline
                .and_then(|deadline| Timespec::try_from(deadline.saturating_duration_since(Instant::now())).ok());
            poll(&mut self.descriptors, left.as_ref())
        })?;
        let events = self.descriptors.iter().map(PollFd::revents);
        Ok(self.labels.into_iter().zip(events).filter(|(_, events)| !events.is_empty()).collect())
    }
}
