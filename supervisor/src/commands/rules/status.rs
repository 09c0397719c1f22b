//! `cordon status`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use cordon_guard::decide::approvals::Waiting;
use cordon_guard::decide::{Checkpoint, Decider};
use cordon_guard::{Stance, pause};
use serde_json::{Value, json};

use crate::cli::{Place, refuse_inside, say};
use crate::commands::hosts::hookups;

#[derive(clap::Args)]
pub struct Status {
    #[command(flatten)]
    place: Place,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        refuse_inside()?;
        let context = self.place.load(None, Value::Null)?;
        let decider = Decider::new(&context, Checkpoint::Host)?;
        decider.notes().iter().for_each(say);
        let (config, stance) = (&context.config, context.stance()?);
        let pause = pause::until(&context.state)?.filter(|_| stance == Stance::Paused);
        let minutes = pause
            .map(|until| until.duration_since(std::time::SystemTime::now()).unwrap_or_default().as_secs().div_ceil(60));
        let (mode, meaning) = match stance {
            Stance::Enforce => ("enforce", String::new()),
            Stance::Monitor => ("monitor", ": rules and scanners only record".to_owned()),
            Stance::Paused => {
                ("paused", format!(" for {} more min; `cordon resume` ends that", minutes.unwrap_or_default()))
            }
            Stance::Bypass => ("bypass", ": no rules, scanners or audit records".to_owned()),
        };
        let waiting = Waiting::all(&context.state)?.iter().filter(|call| call.workspace == context.workspace).count();
        let sessions =
            crate::session::list(&context.state).into_iter().filter(|live| live.workspace == context.workspace);
        let sessions: Vec<String> = sessions.map(|live| live.id).collect();
        let hookups = hookups(&context.workspace).into_iter();
        let hosts: BTreeMap<_, _> =
            hookups.map(|it| (it.host.name(), it.problem.unwrap_or_else(|| "live".to_owned()))).collect();
        let status = json!({
            "workspace": context.workspace.to_string_lossy(),
            "mode": mode,
            "pausedMinutes": minutes,
            "rules": decider.rule_count(),
            "baseline": config.policy.builtin,
            "defaultDecision": config.default_decision,
            "level": config.levels.output,
            "grants": context.grants.allowed,
            "sessions": sessions,
            "hosts": hosts,
            "waiting": waiting,
        });
        let mut out = io::stdout().lock();
        if self.json {
            writeln!(out, "{status}")?;
            return Ok(ExitCode::SUCCESS);
        }
        let text = |key: &str| status[key].as_str().unwrap_or_default().escape_debug();
        let baseline = if config.policy.builtin { "the baseline" } else { "no baseline" };
        writeln!(out, "workspace  {}", text("workspace"))?;
        writeln!(out, "mode       {mode}{meaning}")?;
        writeln!(out, "rules      {} of your own, {baseline}, then {}", status["rules"], text("defaultDecision"))?;
        writeln!(out, "scanning   {}", text("level"))?;
        for (key, entries) in &context.grants.allowed {
            writeln!(out, "granted    {key}: {}", entries.join(", "))?;
        }
        for (host, state) in &hosts {
            writeln!(out, "host       {host}: {state}")?;
        }
        for id in &sessions {
            writeln!(out, "session    {}", id.escape_debug())?;
        }
        if waiting > 0 {
            writeln!(out, "waiting    {waiting} refused; `cordon approve` lists them")?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
