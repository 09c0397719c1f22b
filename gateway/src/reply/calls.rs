//! Restores and checks one complete tool call.

use cordon_guard::Stance;
use cordon_guard::decide::{self, Call, Checkpoint, Decider, ToolKind};
use cordon_guard::redaction::{Counts, Destination, Error, Restoration};
use cordon_policy::config::ToolUse;
use serde_json::{Value, json};

use crate::exchange::Exchange;
use crate::json::{Edits, Node};
use crate::refusal::Refusal;

/// No host has this tool, so it runs nothing, and the model reads the reason in its own history.
const REFUSED: &str = "cordon_refused";
const DECLARE: &str = "If the tool works on this machine, the user can say so in `gateway.tools`";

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
    let destination = decide::declared_destination(&exchange.context, name);

    let enforces = || exchange.context.stance().map(|stance| stance == Stance::Enforce);
    let first_placeholder = || restoration.unrestorable(written.as_bytes(), Destination::Remote);
    let is_unknown = destination == Destination::Remote && declared.is_none();

    // A host may repair damaged JSON in ways that nobody here can foresee.
    if is_damaged {
        if (exchange.checks_calls || destination != Destination::Remote && first_placeholder()?.is_some())
            && enforces()?
        {
            return refuse("the call's arguments are not valid JSON; make the call again");
        }
        return Ok(Checked { name: name.to_owned(), arguments: written.to_owned(), refused: false });
    }
    let call_counts = match restoration.arguments(&mut arguments, destination) {
        Err(lost @ Error::Unrestorable(_)) => return refuse(&lost.to_string()),
        result => result?,
    };
    *counts += call_counts;
    if is_unknown && let Some(placeholder) = first_placeholder()? {
        if ToolKind::suggested_by(name) == ToolKind::Write && enforces()? {
            return refuse(&format!("{}. {DECLARE}", Error::Unrestorable(placeholder)));
        }
        (exchange.say)(&format!("a tool that may be remote got placeholders instead of values. {DECLARE}"));
    }

    let restored = match form {
        Form::Text => arguments.as_str().unwrap_or(written).to_owned(),
        Form::Json => {
            let (node, mut edits) = (Node::parse(written).map_err(super::unreadable)?, Edits::new(written));
            copy_strings(&arguments, &node, &mut edits);
            edits.apply().into_owned()
        }
    };
    // Only the rules can tell whether a script would write the placeholder that is left in it to a file.
    if exchange.checks_calls || destination == Destination::Shell && call_counts.left() > 0 {
        let name = if declared == Some(ToolUse::Shell) && !exchange.checks_calls { "bash" } else { name };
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
