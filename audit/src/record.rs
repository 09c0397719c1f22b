//! One line of the log.

use serde::{Deserialize, Serialize};

pub(crate) const VERSION: u32 = 1;

/// What a record is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    #[default]
    Start,
    Finish,
    Decision,
    Finding,
    /// Values that the session's records already name were seen again.
    Repeat,
    Connection,
    /// A request to a model provider.
    Request,
    /// Placeholders were turned back into values.
    Restore,
    /// The user paused, approved, granted or erased something.
    Control,
    /// A check was left out because of a pause.
    PauseSkip,
    /// Old files were deleted.
    Expiry,
    /// The line of a writer that was killed was cut off.
    Recovery,
    /// The head was missing or false, so records may have been cut off before this one.
    HeadLost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Allowed,
    Blocked,
    Asked,
    Replaced,
    /// It would have been blocked or replaced, but was only being monitored.
    Observed,
    Failed,
}

impl Event {
    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Finish => "finish",
            Self::Decision => "decision",
            Self::Finding => "finding",
            Self::Repeat => "repeat",
            Self::Connection => "connection",
            Self::Request => "request",
            Self::Restore => "restore",
            Self::Control => "control",
            Self::PauseSkip => "pause-skip",
            Self::Expiry => "expiry",
            Self::Recovery => "recovery",
            Self::HeadLost => "head-lost",
        }
    }
}

impl Outcome {
    pub fn name(self) -> &'static str {
        ["allowed", "blocked", "asked", "replaced", "observed", "failed"][self as usize]
    }
}

macro_rules! record {
    ($($(#[$doc:meta])* $field:ident: $kind:ty,)*) => {
        /// A field whose name ends in `_fp` is a keyed fingerprint. The writer fills in the fields that aren't optional,
        /// `event` aside.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct Record {
            /// The format's version.
            pub v: u32,
            /// Counts from 1, across files.
            pub seq: u64,
            /// Milliseconds since 1970.
            pub ts: i64,
            pub event: Event,
            $($(#[$doc])* #[serde(default, skip_serializing_if = "Option::is_none")] pub $field: Option<$kind>,)*
            /// The id of the key of `record_hash`.
            pub key: String,
            pub prev_hash: String,
            /// The keyed hash of the line up to this field.
            #[serde(skip_serializing_if = "String::is_empty")]
            pub record_hash: String,
            /// Set by a reader: how often the value was seen, with the repeats that later records count.
            #[serde(skip)]
            pub count: u64,
        }
    };
}

record! {
    session_id: String,
    workspace_fp: String,
    /// The way into Cordon, such as `run`, `hook` or `gateway`.
    purpose: String,
    /// `monitor` or `paused`, when rules and scanners were not enforced.
    mode: String,
    /// The `seq` of the start of the run that this belongs to.
    run: u64,
    /// `allow`, `deny` or `ask` for a decision; the command's name for a control.
    action: String,
    outcome: Outcome,
    tool: String,
    /// Of a command's words, a tool's arguments, or what a control was applied to.
    args_fp: String,
    /// Redacted, and only with `audit.commands`.
    command: String,
    /// A command's exit status, or the HTTP status of a request.
    status: u16,
    duration_ms: u64,
    host: String,
    port: u16,
    /// How a connection was made, and how many bytes went each way.
    via: String,
    sent: u64,
    received: u64,
    provider: String,
    model: String,
    /// `input`, `output` or `request`.
    direction: String,
    category: String,
    rule_id: String,
    placeholder: String,
    mask: String,
    value_fp: String,
    value_shape: String,
    validation: String,
    occurrences: u64,
    /// The `seq` of an earlier finding, and how many more times its value was seen.
    repeats: Vec<(u64, u64)>,
    /// How many placeholders were restored, how many of those were mangled, and how many were left as they were.
    restored: u64,
    repaired: u64,
    left: u64,
    /// After an expiry, the `seq` of the oldest record that is kept.
    first_kept: u64,
}

impl Record {
    pub fn new(event: Event) -> Self {
        Self { event, ..Self::default() }
    }

    /// The host of a connection, with its port.
    pub fn address(&self) -> Option<String> {
        let host = self.host.as_ref()?;
        Some(match self.port {
            Some(port) if host.contains(':') && !host.starts_with('[') => format!("[{host}]:{port}"),
            Some(port) => format!("{host}:{port}"),
            None => host.clone(),
        })
    }

    pub fn time(&self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.ts).unwrap_or_default()
    }

    pub(crate) fn parse(line: &[u8]) -> Option<Self> {
        let record: Self = serde_json::from_slice(line).ok().filter(|record: &Self| record.v == VERSION)?;
        let repeated = record.repeats.iter().flatten().fold(0, |sum: u64, (_, count)| sum.saturating_add(*count));
        Some(Self { count: record.occurrences.unwrap_or(repeated), ..record })
    }
}
