//! Joins the caller's terminal to the command's own.
//!
//! When the command has both the keyboard and the screen, the caller's terminal is raw and the command's does the
//! editing. Otherwise, as in a pipeline or in the background, the caller's stays as it is and the command's does nothing.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::io::Errno;
use rustix::process::getpgrp;
use rustix::stdio::stdin;
use rustix::termios::{
    LocalModes, OptionalActions, OutputModes, Termios, tcgetattr, tcgetpgrp, tcgetwinsize, tcsetattr, tcsetwinsize,
};

pub struct Terminal {
    outer: BorrowedFd<'static>,
    /// While this is open, the controller does not see a hang-up between the command's uses of it.
    inner: OwnedFd,
    /// The caller's settings, if they were changed.
    saved: Option<Termios>,
}

/// A terminal that controls no session has no background.
fn is_foreground() -> bool {
    tcgetpgrp(stdin()).map_or_else(|error| error == Errno::NOTTY, |group| group == getpgrp())
}

/// A pager further down the pipeline turns line editing off, and the keys are then meant for it.
pub fn is_ours_to_read(is_raw: bool) -> rustix::io::Result<bool> {
    let edits_lines = tcgetattr(stdin())?.local_modes.contains(LocalModes::ICANON);
    Ok(is_foreground() && (is_raw || edits_lines))
}

impl Terminal {
    pub fn join(outer: BorrowedFd<'static>, inner: OwnedFd, has_keyboard_and_screen: bool) -> io::Result<Self> {
        let original = tcgetattr(outer)?;
        let is_raw = has_keyboard_and_screen && is_foreground();
        let mut settings = original.clone();
        if !is_raw {
            settings.local_modes -= LocalModes::ECHO | LocalModes::ISIG;
            settings.output_modes -= OutputModes::OPOST;
        }
        tcsetattr(&inner, OptionalActions::Now, &settings)?;
        let terminal = Self { outer, inner, saved: is_raw.then_some(original) };
        terminal.resume();
        Ok(terminal)
    }

    pub fn is_raw(&self) -> bool {
        self.saved.is_some()
    }

    /// The kernel tells the command.
    pub fn resize(&self) {
        let _ = tcgetwinsize(self.outer).and_then(|size| tcsetwinsize(&self.inner, size));
    }

    pub fn resume(&self) {
        self.resize();
        if let Some(mut raw) = self.saved.clone().filter(|_| is_foreground()) {
            raw.make_raw();
            let _ = tcsetattr(self.outer, OptionalActions::Drain, &raw);
        }
    }

    pub fn suspend(&self) {
        if let Some(saved) = self.saved.as_ref().filter(|_| is_foreground()) {
            let _ = tcsetattr(self.outer, OptionalActions::Drain, saved);
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.suspend();
    }
}
