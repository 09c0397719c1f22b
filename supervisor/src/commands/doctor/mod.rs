//! `cordon doctor`: what this machine can enforce, found by building real sandboxes.

mod checks;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Context as _;
use serde_json::{Value, json};

use self::checks::{Examination, Status};
use super::output::quiet_if_reader_left;
use crate::cli::{Place, print};
use crate::run::flags::put;

const APPARMOR_PROFILE: &str = include_str!("../../../../packaging/apparmor-profile");
const PACKAGED_PATH: &str = "/usr/bin/cordon";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say what this machine can enforce, and how to fix what it cannot. Exits 1 if a check fails
    Doctor {
        #[command(flatten)]
        place: Place,
        /// Say what holds, and what is lost, without this kernel layer
        #[arg(long, value_name = "LAYER", value_parser = ["landlock", "namespaces"])]
        without: Vec<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Print the AppArmor profile that lets this program make user namespaces on Ubuntu
        #[arg(long, conflicts_with_all = ["without", "json"])]
        apparmor_profile: bool,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self::Doctor { place, without, json, apparmor_profile } = self;
        if apparmor_profile {
            return quiet_if_reader_left(print_profile());
        }
        let mut flags = Value::Null;
        put(&mut flags, "sandbox.without", json!(without));
        let examination = Examination::of(place.load(None, flags));
        if json {
            print(serde_json::to_string(&examination)?)?;
        } else {
            describe(&examination)?;
        }
        Ok(if examination.ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn describe(examination: &Examination) -> anyhow::Result<()> {
    for check in &examination.checks {
        let status = match check.status {
            Status::Ok => "ok",
            Status::Unavailable => "no",
            Status::Failed => "FAILED",
        };
        print(format_args!("{status:<7}{:<14}{}", check.name, check.detail))?;
        check.fix.iter().try_for_each(|fix| print(format_args!("{:<21}fix: {fix}", "")))?;
    }
    if !examination.lost.is_empty() {
        print("")?;
        print("Less than the full sandbox:")?;
        examination.lost.iter().try_for_each(|loss| print(format_args!("- {}", loss.text)))?;
    }
    print("")?;
    print(if examination.ready { "Cordon is ready." } else { "Cordon is not ready until each failure is fixed." })
}

fn print_profile() -> anyhow::Result<ExitCode> {
    let program = std::env::current_exe().context("cannot find this program")?;
    // Root loads the profile, so the path must stay a path: AppArmor has patterns, variables and escapes.
    let is_plain = |path: &&str| !path.contains(|it: char| it.is_control() || "\"\\*?[]{}^,".contains(it));
    let path = program.to_str().filter(is_plain).with_context(|| {
        format!("AppArmor cannot name {} exactly; install Cordon under a plainer path", program.display())
    })?;
    std::io::stdout().write_all(APPARMOR_PROFILE.replace(PACKAGED_PATH, path).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
