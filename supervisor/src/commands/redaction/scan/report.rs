//! The findings of a scan as text, JSON or SARIF. None of them shows a value.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cordon_guard::redaction::{Category, Located};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::Scanned;
use crate::cli::printable;

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
}

impl Format {
    pub(super) fn write(
        self,
        scanned: &[Scanned],
        files: usize,
        failures: &[String],
        out: &mut impl Write,
    ) -> io::Result<()> {
        let document = match self {
            Self::Text => return scanned.iter().try_for_each(|file| text(file, out)),
            Self::Json => json(scanned, files, failures),
            Self::Sarif => sarif(scanned, failures),
        };
        serde_json::to_writer_pretty(&mut *out, &document)?;
        writeln!(out)
    }
}

fn all<'a>(scanned: &'a [Scanned]) -> impl Iterator<Item = (&'a Path, &'a Located)> {
    scanned.iter().flat_map(|file| file.findings.iter().map(|found| (file.path, found)))
}

fn text(file: &Scanned, out: &mut impl Write) -> io::Result<()> {
    let path = printable(file.path.to_string_lossy());
    for Located { finding, start, mask, .. } in &file.findings {
        writeln!(out, "{path}:{}:{}: {} {} {mask}", start.line, start.column, finding.category.name(), finding.rule)?;
    }
    if file.unlisted > 0 { writeln!(out, "{path}: {} more findings", file.unlisted) } else { Ok(()) }
}

fn json(scanned: &[Scanned], files: usize, failures: &[String]) -> Value {
    let findings = all(scanned).map(|(path, Located { finding, start, end, mask })| {
        json!({
            "path": path.to_string_lossy(),
            "line": start.line,
            "column": start.column,
            "endLine": end.line,
            "endColumn": end.column,
            "category": finding.category,
            "rule": finding.rule,
            "validation": finding.validation,
            "mask": mask,
        })
    });
    let unlisted: usize = scanned.iter().map(|file| file.unlisted).sum();
    json!({ "version": 1, "files": files, "findings": Value::from_iter(findings), "unlisted": unlisted, "errors": failures })
}

fn sarif(scanned: &[Scanned], failures: &[String]) -> Value {
    let kind = |category| if category == Category::Secret { "A secret" } else { "Personal data" };
    let rules: BTreeMap<_, _> = all(scanned).map(|(_, found)| (&found.finding.rule, found.finding.category)).collect();
    let rules = rules.into_iter().map(
        |(id, category)| json!({ "id": id, "shortDescription": { "text": format!("{} ({id})", kind(category)) } }),
    );
    let results = all(scanned).map(|(path, Located { finding, start, end, mask })| {
        let scheme = if path.is_absolute() { "file://" } else { "" };
        let uri = format!("{scheme}{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED_IN_URI));
        let region = json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column });
        json!({
            "ruleId": finding.rule,
            "level": "error",
            "message": { "text": format!("{} ({}): {mask}", kind(finding.category), finding.rule) },
            "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } }],
        })
    });
    let unlisted = scanned.iter().filter(|file| file.unlisted > 0);
    let unlisted =
        unlisted.map(|file| ("warning", format!("{}: {} more findings", file.path.display(), file.unlisted)));
    let notes = failures.iter().map(|failure| ("error", failure.clone())).chain(unlisted);
    let notes = notes.map(|(level, text)| json!({ "level": level, "message": { "text": text } }));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "Cordon", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules) } },
            "invocations": [{ "executionSuccessful": failures.is_empty(), "toolExecutionNotifications": Value::from_iter(notes) }],
            "columnKind": "unicodeCodePoints",
            "results": Value::from_iter(results),
        }],
    })
}
