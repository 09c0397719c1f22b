//! A pause of rules and scanners, which ends by itself.

use std::io;
use std::time::SystemTime;

use cordon_store::State;
use serde::{Deserialize, Serialize};

const FILE: &str = "pause.json";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Pause {
    until: Option<SystemTime>,
}

/// When the pause ends, if there is one.
pub fn until(state: &State) -> io::Result<Option<SystemTime>> {
    Ok(state.load::<Pause>(FILE, VERSION)?.until.filter(|until| *until > SystemTime::now()))
}

pub fn set(state: &State, until: Option<SystemTime>) -> io::Result<()> {
    state.save(FILE, VERSION, &Pause { until })
}
