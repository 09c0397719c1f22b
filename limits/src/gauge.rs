//! Samples the memory of a whole process tree. It needs no cgroup, and leaves out the file cache that one would count.

use std::fs;
use std::io;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const INTERVAL: Duration = Duration::from_millis(25);
/// Sampling takes no more than one part in this many of one processor.
const THRIFT: u32 = 50;

pub struct Gauge {
    stop: Sender<()>,
    sampler: JoinHandle<u64>,
}

impl Gauge {
    /// Watches the descendants of process `top`.
    pub fn start(top: i32) -> io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let sample = move || {
            let (mut peak, mut pause) = (0, INTERVAL);
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let began = processor_time();
                peak = peak.max(bytes_below(top));
                pause = INTERVAL.max(THRIFT * (processor_time() - began));
            }
            peak
        };
        Ok(Self { stop, sampler: thread::Builder::new().spawn(sample)? })
    }

    /// The largest sum that was seen, in bytes.
    pub fn finish(self) -> u64 {
        drop(self.stop);
        self.sampler.join().unwrap_or(0)
    }
}

fn processor_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn children(parent: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.collect::<String>().split_whitespace().map(str::to_owned).collect()
}

/// Each process counts its share of the pages that it has in common with others.
fn bytes_below(top: i32) -> u64 {
    let (mut waiting, mut kilobytes) = (children(&top.to_string()), 0);
    while let Some(process) = waiting.pop() {
        let totals = fs::read_to_string(format!("/proc/{process}/smaps_rollup")).unwrap_or_default();
        let share = totals.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse().ok());
        kilobytes += share.unwrap_or(0u64);
        waiting.extend(children(&process));
    }
    kilobytes << 10
}
