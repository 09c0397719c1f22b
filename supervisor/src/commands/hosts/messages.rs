//! Relays the output of a program that answers in JSON, one message a line, and keeps each message valid.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::thread;

use anyhow::{Context as _, ensure};
use cordon_guard::decide::MAX_CALL_BYTES;
use cordon_guard::record::{Direction, Recorder};
use cordon_guard::redaction::{Pause, Redaction, Source};
use serde_json::Value;

use crate::run::Job;

/// The protocol's own values, which the other side must get back unchanged.
const OPAQUE: [&str; 5] =
    ["/id", "/result/nextCursor", "/params/progressToken", "/params/requestId", "/params/_meta/progressToken"];

/// Where a line that is not a JSON message goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stray {
    Keep,
    ToStderr,
}

/// Runs the job. Without `input`, it reads this process's standard input.
pub fn serve(mut job: Job, input: Option<OwnedFd>, stray: Stray) -> anyhow::Result<u8> {
    // A limit that is meant for tool commands would end a server in the middle of a conversation.
    job.context.config.limits.timeout = None;
    let (reader, writer) = io::pipe()?;
    let redaction = job.redaction.clone();
    let relay = thread::Builder::new().spawn(move || {
        let relayed = relay(reader, &redaction, stray);
        if relayed.is_err() {
            // The program may be waiting for input, and would never notice that its output is closed.
            let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::TERM);
        }
        relayed
    })?;
    let status = job.run([input, Some(writer.into()), None])?;
    relay.join().ok().context("the relay failed")??;
    Ok(status)
}

/// Reads the next line into `line`, and returns whether there was one.
pub fn next_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> anyhow::Result<bool> {
    line.clear();
    reader.take(MAX_CALL_BYTES as u64 + 1).read_until(b'\n', line)?;
    ensure!(line.len() <= MAX_CALL_BYTES, "a message is over the limit of {} MiB", MAX_CALL_BYTES >> 20);
    Ok(!line.is_empty())
}

/// Writes whole lines, whichever thread calls.
pub fn send(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush())
}

pub fn line_of(message: &Value) -> Vec<u8> {
    (message.to_string() + "\n").into_bytes()
}

fn relay(output: impl Read, redaction: &Redaction, stray: Stray) -> anyhow::Result<()> {
    let (mut reader, mut line) = (BufReader::with_capacity(64 << 10, output), Vec::new());
    let (mut stream, mut text) = (redaction.stream(Source::Output), Vec::new());
    let recorder = Recorder::beside(redaction, "mcp");
    loop {
        let has_line = next_line(&mut reader, &mut line)?;
        let is_message = line.starts_with(b"{") || stray == Stray::ToStderr && line.starts_with(b"[");
        let mut message = is_message.then(|| serde_json::from_slice::<Value>(&line).ok()).flatten();
        match &mut message {
            Some(message) => {
                if redact(message, redaction)? {
                    line = line_of(message);
                }
            }
            None => stream.push(&line, &mut text)?,
        }
        if has_line {
            stream.pause(Pause::Pipe, &mut text)?
        } else {
            stream.finish(&mut text)?
        }
        recorder.findings(&redaction.take_tally(), Direction::Output)?;
        if stray == Stray::Keep {
            send(&text)?
        } else {
            io::stderr().write_all(&text)?
        }
        text.clear();
        if message.is_some() {
            send(&line)?;
        }
        if !has_line {
            return Ok(());
        }
    }
}

/// Returns whether anything changed.
fn redact(message: &mut Value, redaction: &Redaction) -> anyhow::Result<bool> {
    if let Value::Array(batch) = message {
        return batch.iter_mut().try_fold(false, |changed, message| Ok(redact(message, redaction)? || changed));
    }
    let is_protocol = message.get("jsonrpc").is_some();
    let kept = OPAQUE.map(|place| message.pointer_mut(place).filter(|_| is_protocol).map(Value::take));
    let has_changed = redaction.json(message, Source::Output)?;
    for (place, kept) in OPAQUE.into_iter().zip(kept) {
        message.pointer_mut(place).zip(kept).into_iter().for_each(|(place, kept)| *place = kept);
    }
    Ok(has_changed)
}
