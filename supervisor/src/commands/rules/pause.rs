//! `cordon pause` and `cordon resume`.

use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::ensure;
use cordon_guard::pause;
use cordon_guard::record::Recorder;
use serde_json::Value;

use crate::cli::{Place, refuse_inside, say};

#[derive(clap::Args)]
pub struct Pause {
    /// How long, up to a day
    #[arg(default_value_t = 15, value_parser = clap::value_parser!(u64).range(1..=24 * 60))]
    minutes: u64,
}

impl Pause {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        refuse_inside()?;
        let context = Place::default().load(None, Value::Null)?;
        ensure!(
            !context.mode_locked,
            "`mode` is locked, so rules and scanners cannot be paused; ask the administrator"
        );
        Recorder::new(&context, "pause").control("pause", "")?;
        pause::set(&context.state, Some(SystemTime::now() + Duration::from_secs(self.minutes * 60)))?;
        say(format_args!(
            "rules and scanners are paused in every workspace for {} min, or until `cordon resume`; the sandbox stays on",
            self.minutes
        ));
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Resume {}

impl Resume {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        refuse_inside()?;
        // This comes first, so that no fault in the configuration can keep protection off.
        pause::set(&cordon_store::State::locate()?, None)?;
        say("rules and scanners are on");
        Recorder::new(&Place::default().load(None, Value::Null)?, "resume").control("resume", "")?;
        Ok(ExitCode::SUCCESS)
    }
}
