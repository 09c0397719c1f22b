//! `cordon mcp`: checks what a client asks of a stdio server, which runs in the sandbox.

use std::io::{self, Write};
use std::process::ExitCode;
use std::thread;

use cordon_guard::decide::{self, Call, Checkpoint, Decider, ToolKind};
use cordon_guard::redaction::{Destination, Error, Restoration};
use cordon_guard::{Context, Stance};
use cordon_store::state::file_name;
use serde_json::{Value, json};

use super::messages::{self, Stray, line_of};
use crate::cli::say;
use crate::run::Job;
use crate::run::flags::Flags;

const PARSE_ERROR: i32 = -32700;
/// In the range that JSON-RPC leaves to servers.
const REFUSED: i32 = -32001;

#[derive(clap::Args)]
pub struct Mcp {
    #[command(flatten)]
    flags: Flags,
}

impl Mcp {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let mut request = self.flags.into_request()?;
        anyhow::ensure!(
            request.report.is_none() && request.options.flags["limits"]["timeout"].is_null(),
            "a server takes no --report or --timeout"
        );
        if request.options.session.as_deref().is_none_or(str::is_empty) {
            // The client may keep a placeholder while the server restarts, so each server has a lasting vault.
            let server = format!("{:?}", (std::env::current_dir()?, &request.options.workspace, &request.argv));
            (request.options.session, request.alone) = (Some(format!("mcp-{}", &file_name(server)[..12])), true);
        }
        let job = Job::prepare(request)?;
        let (context, restoration) = (job.context.clone(), job.redaction.restoration());
        let gate = Gate { decider: Decider::new(&context, Checkpoint::Run)?, restoration, context };
        let (reader, writer) = io::pipe()?;
        // It may be blocked on standard input when the server ends, so nothing waits for it.
        thread::Builder::new()
            .spawn(move || gate.relay(writer).unwrap_or_else(|error| say(format_args!("{error:#}"))))?;
        Ok(messages::serve(job, Some(reader.into()), Stray::ToStderr)?.into())
    }
}

struct Gate {
    context: Context,
    decider: Decider,
    restoration: Restoration,
}

impl Gate {
    fn relay(&self, mut server: impl Write) -> anyhow::Result<()> {
        let (mut client, mut line) = (io::stdin().lock(), Vec::new());
        while messages::next_line(&mut client, &mut line)? {
            // A batch is taken apart, so that one refusal leaves the other calls alone.
            let (batch, is_whole) = match serde_json::from_slice(&line) {
                Ok(Value::Array(batch)) => (batch, false),
                Ok(message) => (vec![message], true),
                Err(_) if line.trim_ascii().is_empty() => continue,
                Err(_) => (vec![Value::Null], false),
            };
            for mut message in batch {
                let sent = match self.check(&mut message) {
                    Ok(false) if is_whole => server.write_all(&line),
                    Ok(_) => server.write_all(&line_of(&message)),
                    Err(answer) => messages::send(&line_of(&answer)),
                };
                if sent.is_err() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Whether the message was changed, or else the answer that the client gets in the server's place.
    fn check(&self, message: &mut Value) -> Result<bool, Value> {
        if !message.is_object() {
            let error = json!({"code": PARSE_ERROR, "message": "cordon: that is not a JSON-RPC message"});
            return Err(json!({"jsonrpc": "2.0", "id": null, "error": error}));
        }
        let (id, method) = (message["id"].clone(), message["method"].as_str().unwrap_or_default().to_owned());
        let outcome = match (method.as_str(), message.get_mut("params")) {
            ("tools/call", Some(params)) => {
                let tool = params["name"].as_str().unwrap_or_default().to_owned();
                self.call(&tool, params.get_mut("arguments").unwrap_or(&mut json!({})))
            }
            ("resources/read" | "resources/subscribe", Some(params)) => self.call("read_resource", params),
            ("prompts/get", Some(params)) => self.call("get_prompt", params),
            _ => Ok(false),
        };
        outcome.map_err(|reason| {
            let text = format!("cordon: {reason}");
            match method.as_str() {
                "tools/call" => json!({"jsonrpc": "2.0", "id": id, "result": {"content": [{"type": "text", "text": text}], "isError": true}}),
                _ => json!({"jsonrpc": "2.0", "id": id, "error": {"code": REFUSED, "message": text}}),
            }
        })
    }

    fn call(&self, tool: &str, arguments: &mut Value) -> Result<bool, String> {
        let has_changed = self.restore(tool, arguments).map_err(|error| error.to_string())?;
        let cwd = std::env::current_dir().ok().filter(|cwd| cwd.starts_with(&self.context.workspace));
        let decision = self.decider.decide(&Call::new(tool, arguments.clone(), cwd.unwrap_or_default()));
        decision.refusal().map_or(Ok(has_changed), Err)
    }

    /// A server that can reach a network is a remote tool, whatever its tools are called.
    fn restore(&self, tool: &str, arguments: &mut Value) -> Result<bool, Error> {
        let network = &self.context.config.network;
        if !network.is_open() && network.sockets.is_empty() {
            return Ok(self.restoration.arguments(arguments, decide::destination(tool))?.restored > 0);
        }
        refuse_lost_placeholder(&self.context, &self.restoration, tool, arguments).map(|()| false)
    }
}

/// Nothing is restored for a remote tool, so a placeholder in one that writes files would replace the real value.
pub fn refuse_lost_placeholder(
    context: &Context,
    restoration: &Restoration,
    tool: &str,
    arguments: &Value,
) -> Result<(), Error> {
    if ToolKind::suggested_by(tool) != ToolKind::Write || context.stance()? != Stance::Enforce {
        return Ok(());
    }
    let lost = restoration.unrestorable(arguments.to_string().as_bytes(), Destination::Remote)?;
    lost.map_or(Ok(()), |placeholder| Err(Error::Unrestorable(placeholder)))
}
