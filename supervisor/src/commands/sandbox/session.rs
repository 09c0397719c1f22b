//! `session list` and `session stop`.

use anyhow::ensure;
use cordon_store::State;
use serde_json::json;

use crate::cli::{print, refuse_inside};
use crate::session::{self, Address};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show each running session's ID, keeper process, start and workspace
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// End a session and its processes. Its vault is kept
    Stop {
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        /// End every session
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        refuse_inside()?;
        let state = State::locate()?;
        match self {
            Self::List { json } => list(&state, json),
            Self::Stop { id: None, .. } => {
                Ok(Address::all(&state).iter().try_for_each(|address| address.stop().map(drop))?)
            }
            Self::Stop { id: Some(id), .. } => {
                ensure!(Address::of(&state, &id).stop()?, "there is no session {id}; see `cordon session list`");
                Ok(())
            }
        }
    }
}

fn list(state: &State, as_json: bool) -> anyhow::Result<()> {
    let sessions = session::list(state);
    let mut rows = sessions.iter().map(|session| {
        let started = humantime::format_rfc3339_seconds(session.started).to_string();
        (&session.id, session.pid.as_raw_pid(), started, session.workspace.to_string_lossy())
    });
    if as_json {
        let objects = rows.map(
            |(id, pid, started, workspace)| json!({"id": id, "pid": pid, "started": started, "workspace": workspace}),
        );
        return print(objects.collect::<serde_json::Value>());
    }
    rows.try_for_each(|(id, pid, started, workspace)| print(format_args!("{id}  pid {pid}  {started}  {workspace}")))
}
