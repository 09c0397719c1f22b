//! Starts the `cordon` beside it under this name. A link to `cordon` does the same, and is quicker.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let cordon = std::env::current_exe().unwrap_or_default().with_file_name("cordon");
    let error = Command::new(&cordon).arg0("cordon-sh").args(std::env::args_os().skip(1)).exec();
    eprintln!("cordon: cannot start {}: {error}; install cordon and cordon-sh in one folder", cordon.display());
    ExitCode::from(125)
}
