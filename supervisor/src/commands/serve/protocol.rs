//! The requests of `cordon serve`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::anyhow;
use cordon_guard::decide::Call;
use serde::Deserialize;
use serde_json::Value;
use serde_json::error::Category;

use super::cell::Language;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "camelCase", deny_unknown_fields)]
pub enum Request {
    Check(Check),
    Approved {
        approval: String,
    },
    Arguments {
        tool: String,
        arguments: Value,
    },
    Hidden {
        paths: Vec<PathBuf>,
    },
    Redact {
        value: Value,
        source: Option<Origin>,
    },
    RedactLines {
        lines: Vec<String>,
        source: Option<Origin>,
    },
    #[serde(rename = "request")]
    ToModel {
        value: Value,
        provider: String,
        model: Option<String>,
    },
    Restore {
        text: String,
        stream: Option<String>,
        end: Option<bool>,
    },
    Preview {
        text: String,
    },
    Run {
        command: String,
        input: Option<String>,
        timeout: Option<f64>,
        limit: Option<usize>,
        judged: Option<bool>,
    },
    Eval {
        language: Language,
        code: String,
        timeout: Option<f64>,
        limit: Option<usize>,
    },
    Stop {},
    AddTerms {
        terms: Vec<String>,
    },
    AddDataset {
        name: String,
        csv: String,
        columns: Option<Vec<String>>,
    },
    Status {},
    Audit {
        limit: Option<usize>,
    },
    Verify {},
    Export {
        days: Option<NonZeroU32>,
    },
}

#[derive(Deserialize)]
pub struct Check {
    #[serde(flatten)]
    pub call: Call,
    /// Folders of the host's own that its file tools may read.
    pub readable: Option<Vec<PathBuf>>,
    /// The tool works inside the sandbox, where /tmp is private.
    pub sandboxed: Option<bool>,
}

/// Where a text comes from.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    /// The user typed it.
    User,
    /// The host put it in a prompt.
    Prompt,
    /// A file holds it.
    File,
    /// A tool returned it, perhaps already redacted.
    #[default]
    Tool,
}

/// The parser's own message could quote the request, so only the name of a missing field is passed on.
pub fn parse(line: &[u8]) -> anyhow::Result<Request> {
    serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)).map_err(|error| {
        match error.classify() {
            Category::Data if error.to_string().starts_with("missing field") => anyhow!("bad request: {error}"),
            Category::Data => anyhow!("bad request: an unknown `op` or field, or a value of the wrong type"),
            _ => anyhow!("the request is not one line of JSON: {error}"),
        }
    })
}
