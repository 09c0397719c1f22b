//! Restores and checks one complete tool call.

use cordon_guard::Stance;
use cordon_guard::decide::{Call, Checkpoint, Decider};
use cordon_guard::redaction::{Counts, Destination, Error, Restoration};
use cordon_policy::config::ToolKind;
use serde_json::{Value, json};

use crate::exchange::Exchange;
use crate::json::{Edits, Node};
use crate::refusal::Refusal;

/// No host has this tool, so it runs nothing, and the model reads the reason in its own history.
const REFUSED: &str = "cordon_refused";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Json,
    /// Free text, such as a patch.
    Text,
}

/// The call that the client gets.
#[derive(Clone)]
pub struct Checked {
    pub name: String,
    pub arguments: String,
    pub refused: bool,
}

impl Checked {
    pub fn refused(tool: &str, reason: &str) -> Self {
        let arguments = json!({ "tool": tool, "reason": format!("cordon: {reason}") }).to_string();
        Self { name: REFUSED.to_owned(), arguments, refused: true }
    }
}

pub fn check(
    exchange: &Exchange,
    restoration: &Restoration,
    name: &str,
    written: &str,
    form: Form,
    counts: &mut Counts,
) -> Result<Checked, Refusal> {
    let refuse = |reason: &str| {
        (exchange.say)(&format!("refused a tool call: {reason}"));
        Ok(Checked::refused(name, reason))
    };
    let written = if form == Form::Json && matches!(written.trim(), "" | "null") { "{}" } else { written };
    let parsed = Some(written).filter(|_| form == Form::Json).and_then(|text| serde_json::from_str(text).ok());
    let is_damaged = form == Form::Json && parsed.is_none();
    let declared = exchange.context.config.gateway.tools.get(name).copied();
    let mut arguments: Value = parsed.unwrap_or_else(|| written.into());
    let destination = declared.map_or_else(|| destination_of(name), destination_for);

    // A host may repair damaged JSON in ways that nobody here can foresee.
    if is_damaged {
        let is_lost = destination == Destination::FileWrite
            && restoration.unrestorable(written.as_bytes(), Destination::Remote)?.is_some();
        if (is_lost || exchange.checks_calls) && exchange.context.stance()? == Stance::Enforce {
            return refuse("the call's arguments are not valid JSON; make the call again");
        }
        return Ok(Checked { name: name.to_owned(), arguments: written.to_owned(), refused: false });
    }
    let call_counts = match restoration.arguments(&mut arguments, destination) {
        Err(lost @ Error::Unrestorable(_)) => return refuse(&lost.to_string()),
        result => result?,
    };
    *counts += call_counts;
    if destination == Destination::Remote && declared.is_none() && call_counts.left() > 0 {
        (exchange.say)(
            "a tool that may be remote got placeholders instead of values; \
             if it works on this machine, the user can say so in `gateway.tools`",
        );
    }

    let restored = match form {
        Form::Text => arguments.as_str().unwrap_or(written).to_owned(),
        Form::Json => {
            let (node, mut edits) = (Node::parse(written).map_err(super::unreadable)?, Edits::new(written));
            copy_strings(&arguments, &node, &mut edits);
            edits.apply().into_owned()
        }
    };
    if exchange.checks_calls {
        let decider = Decider::new(&exchange.context, Checkpoint::Gateway).map_err(std::io::Error::other)?;
        if let Some(reason) = decider.decide(&Call::new(name, arguments, "")).refusal() {
            return refuse(&reason);
        }
    }
    Ok(Checked { name: name.to_owned(), arguments: restored, refused: false })
}

/// Puts the strings of `value` into the text that it was parsed from, where numbers keep all their digits.
fn copy_strings(value: &Value, node: &Node, edits: &mut Edits) {
    if let (Some(text), Some(_)) = (value.as_str(), node.text()) {
        edits.set_text(node, text);
    }
    node.items().iter().enumerate().for_each(|(index, item)| copy_strings(&value[index], item, edits));
    node.members().iter().for_each(|(key, member)| copy_strings(&value[key.str()], member, edits));
}

fn destination_for(kind: ToolKind) -> Destination {
    match kind {
        ToolKind::Write => Destination::FileWrite,
        ToolKind::Shell => Destination::Shell,
        ToolKind::Local => Destination::Local,
        ToolKind::Remote => Destination::Remote,
    }
}

fn destination_of(tool: &str) -> Destination {
    match tool.to_ascii_lowercase().as_str() {
        "bash" | "shell" | "exec_command" | "shell_command" => Destination::Shell,
        "write" | "edit" | "multiedit" | "apply_patch" | "write_file" => Destination::FileWrite,
        "read" | "grep" | "glob" => Destination::Local,
        _ => Destination::Remote,
    }
}
