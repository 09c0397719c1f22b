//! Requests about a tool call.

use std::path::PathBuf;

use anyhow::ensure;
use cordon_guard::decide::{self, Action, Checkpoint, Decider, Decision, Reach};
use cordon_guard::known;
use cordon_guard::redaction::{Counts, Destination, Error};
use cordon_plan::Standing;
use serde_json::{Value, json};

use super::conversation::Conversation;
use super::protocol::Check;
use crate::commands::hosts::refuse_lost_placeholder;

impl Conversation {
    pub fn check(&mut self, Check { call, readable, sandboxed }: Check) -> anyhow::Result<Value> {
        let mut decider = Decider::new(&self.context, Checkpoint::Host)?;
        if sandboxed != Some(true) {
            let own = readable.iter().flatten().filter_map(|folder| Some((folder.canonicalize().ok()?, Reach::Read)));
            decider = decider.with_own_folders(own.collect());
        }
        self.note(decider.notes().to_vec());
        let decision = decider.decide(&call);
        let mut answer = json!(decision);
        answer["refusal"] = json!(decision.refusal());
        Ok(answer)
    }

    /// The host's own prompt approved a call, so `cordon run` need not refuse it.
    pub fn approved(&self, approval: String) -> anyhow::Result<Value> {
        ensure!(approval.chars().all(|character| character.is_ascii_alphanumeric()), "that is no approval's id");
        let decision = Decision { action: Action::Ask, rule: None, reason: None, approval: Some(approval) };
        Decider::new(&self.context, Checkpoint::Host)?.approved_by_host(&decision)?;
        Ok(json!({}))
    }

    /// Restores what may come back in this tool's arguments.
    pub fn arguments(&self, tool: &str, mut arguments: Value) -> anyhow::Result<Value> {
        let destination = decide::declared_destination(&self.context, tool);
        let restoration = self.output.restoration();
        let restored = match destination {
            Destination::Remote => {
                refuse_lost_placeholder(&self.context, &restoration, tool, &arguments).map(|()| Counts::default())
            }
            _ => restoration.arguments(&mut arguments, destination),
        };
        match restored {
            Err(lost @ Error::Unrestorable(_)) => Ok(json!({ "refusal": lost.to_string() })),
            Err(error) => Err(error.into()),
            Ok(counts) => {
                self.recorder().restoration(counts)?;
                Ok(json!({ "arguments": arguments }))
            }
        }
    }

    /// Which of `paths` the sandbox hides, for a search tool that runs outside it.
    pub fn hidden(&self, paths: &[PathBuf]) -> anyhow::Result<Value> {
        // The conversation's own lookout does not follow the rules file.
        let (workspace, lookout) = (&self.context.workspace, known::lookout(&self.context)?);
        let hidden = paths.iter().filter(|path| lookout.explain(&workspace.join(path)).standing == Standing::Hidden);
        Ok(json!({ "hidden": hidden.collect::<Vec<_>>() }))
    }
}
