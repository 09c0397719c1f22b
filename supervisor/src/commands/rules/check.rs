//! `cordon check`.

use std::io::{self, Read, Write};
use std::process::ExitCode;

use anyhow::{Context as _, anyhow};
use cordon_guard::decide::{Call, Checkpoint, Decider, Decision, MAX_CALL_BYTES};
use cordon_guard::{Context, Options};
use serde_json::Value;

use crate::cli::{Place, say};

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    place: Place,
    /// The conversation that the call belongs to
    #[arg(long, value_name = "ID", env = "CORDON_SESSION")]
    session: Option<String>,
    /// `monitor` records the decision and allows the call
    #[arg(long, value_parser = ["enforce", "monitor"])]
    mode: Option<String>,
}

impl Check {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let decision = match read_json()? {
            Ok(call) => self.decide(call)?,
            Err(limit) => Decision::error(limit),
        };
        io::stdout().write_all((serde_json::to_string(&decision)? + "\n").as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }

    fn decide(self, call: Value) -> anyhow::Result<Decision> {
        // The parser's own message would quote the input.
        let shape = r#"expected a call such as {"tool":"bash","arguments":{"command":"ls"},"cwd":"/path"}"#;
        let mut call: Call = serde_json::from_value(call).ok().context(shape)?;
        // Model APIs hand arguments over as JSON text.
        if let Some(parsed @ Value::Object(_)) = call.arguments.as_str().and_then(|text| text.parse().ok()) {
            call.arguments = parsed;
        }
        let Place { workspace, config } = self.place;
        if workspace.is_none() {
            call.cwd = std::env::current_dir()?.join(&call.cwd);
        }
        let cwd = Some(call.cwd.clone()).filter(|cwd| cwd.is_dir());
        let flags = self.mode.map_or(Value::Null, |mode| serde_json::json!({"mode": mode}));
        let context = Context::load(&Options { workspace, cwd, config, session: self.session, flags })?;
        let decider = Decider::new(&context, Checkpoint::Host)?;
        context.notes.iter().chain(decider.notes()).for_each(say);
        Ok(decider.decide(&call))
    }
}

/// Standard input as JSON, or else the limit that it is over.
pub fn read_json() -> anyhow::Result<Result<Value, String>> {
    let mut bytes = Vec::new();
    if io::stdin().take(MAX_CALL_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_CALL_BYTES {
        return Ok(Err(format!("the call is over the limit of {} MiB; split it", MAX_CALL_BYTES >> 20)));
    }
    match serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)) {
        Ok(value) => Ok(Ok(value)),
        Err(error) if error.to_string().starts_with("recursion limit") => {
            Ok(Err("the call is nested too deeply".to_owned()))
        }
        Err(error) => Err(anyhow!("standard input is not JSON: {error}")),
    }
}
