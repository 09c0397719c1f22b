//! The `limits` section.

use std::num::NonZeroU32;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tighten::Tighter;
use super::{Period, Size};

/// The cap on processes and threads where `pids` sets none.
pub const DEFAULT_PIDS: u32 = 8192;

pub(super) const TIGHTER: &[(&str, Tighter)] =
    &[("limits.pids", Tighter::Within(DEFAULT_PIDS)), ("limits.*", Tighter::Lower)];

/// What a command may use, with all that it starts. In a session, all commands share `memory`, `pids`, `cpus` and `tmp`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Limits {
    /// Ends a command after this long, with exit status 124.
    pub timeout: Option<Period>,
    /// Past this much memory, the kernel kills the largest process. There is no swap.
    pub memory: Option<Size>,
    /// The most processes and threads at a time. The default is 8192, or half of `ulimit -u` if that is less.
    pub pids: Option<NonZeroU32>,
    /// How many processors' worth of time, such as 0.5 or 4.
    pub cpus: Option<Cpus>,
    /// The size of the private `/tmp`, `/var/tmp`, `/run` and `/dev/shm` together. It is never over half the memory.
    pub tmp: Option<Size>,
    /// Ends a command that prints more than this, on both streams together.
    pub output: Option<Size>,
}

/// A number of processors.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Cpus(f64);

impl Cpus {
    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Cpus {
    type Error = &'static str;

    fn try_from(count: f64) -> Result<Self, Self::Error> {
        // The kernel's shortest quota is a hundredth of the period.
        let valid = (0.01..=65536.0).contains(&count);
        valid.then_some(Self(count)).ok_or("a number of processors is from 0.01 to 65536, such as 0.5 or 4")
    }
}

impl FromStr for Cpus {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}
