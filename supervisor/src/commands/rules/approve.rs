//! `cordon approve`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use cordon_guard::Options;
use cordon_guard::decide::approvals::{PASS_TIME, Waiting};
use cordon_guard::record::Recorder;
use cordon_store::State;
use serde_json::Value;

use crate::cli::{Place, refuse_inside, say};
use crate::run::{self, Request};

#[derive(clap::Args)]
pub struct Approve {
    /// The id in the refusal [default: list the calls that wait]
    id: Option<String>,
    /// Run the command now, with no sandbox; its output is still scanned, and the run audited
    #[arg(long, requires = "id")]
    outside: bool,
}

impl Approve {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        refuse_inside()?;
        let state = State::locate()?;
        let Some(id) = self.id else {
            let all = Waiting::all(&state)?;
            if all.is_empty() {
                say("no call waits for approval");
            }
            all.iter().try_for_each(|waiting| show(waiting, &mut io::stdout()))?;
            return Ok(ExitCode::SUCCESS);
        };
        let missing = "no call waits under that id; `cordon approve` lists those that do, for a day";
        let waiting = Waiting::find(&state, &id.to_ascii_lowercase())?.context(missing)?;
        let place = Place { workspace: Some(waiting.workspace.clone()), config: None };
        let context = place.load(waiting.session.clone(), Value::Null)?;
        show(&waiting, &mut io::stderr())?;
        let recorder = Recorder::new(&context, "approve");
        if self.outside {
            ensure!(waiting.is_runnable, "only a command that holds no secret is kept whole; run this one yourself");
            ensure!(!context.mode_locked, "`mode` is locked, so no command is run outside; ask the administrator");
            recorder.control("approve-outside", &waiting.text)?;
            waiting.dismiss(&state)?;
            let options = Options { cwd: Some(waiting.cwd), ..place.options(waiting.session, Value::Null) };
            let argv = run::script_argv(waiting.text.into());
            return Ok(
                run::run(Request { argv, options, approved: true, unconfined: true, ..Request::default() })?.into()
            );
        }
        recorder.control("approve", &waiting.text)?;
        waiting.approve(&state)?;
        say(format_args!("approved: the agent can make this exact call once, within {} min", PASS_TIME.as_secs() / 60));
        Ok(ExitCode::SUCCESS)
    }
}

/// A model wrote the call, so nothing in it may move the cursor or reorder the text.
fn show(waiting: &Waiting, out: &mut dyn Write) -> io::Result<()> {
    let visible = |text: &str| -> String {
        let escape = |c: char| if "\"'\\".contains(c) { c.to_string() } else { c.escape_debug().to_string() };
        text.chars().map(escape).collect()
    };
    writeln!(out, "{}  {}", waiting.id, visible(&format!("{} in {}", waiting.tool, waiting.cwd.display())))?;
    writeln!(out, "  {}", visible(&waiting.reason))?;
    waiting.text.split('\n').try_for_each(|line| writeln!(out, "  | {}", visible(line)))
}
