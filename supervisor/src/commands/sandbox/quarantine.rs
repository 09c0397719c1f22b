//! `quarantine list` and `quarantine restore`.

use anyhow::Context as _;
use cordon_guard::record::Recorder;
use cordon_plan::quarantine::Quarantine;
use serde_json::Value;

use crate::cli::{Place, print, refuse_inside};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show each entry's id, time, former path, and where to read it now
    List(Place),
    /// Put an entry back. Read it first: programs outside the sandbox will obey it
    Restore {
        /// An id from the list, or the former path for its newest entry
        #[arg(value_name = "ID|PATH")]
        entry: String,
        #[command(flatten)]
        place: Place,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        refuse_inside()?;
        let (Self::List(place) | Self::Restore { place, .. }) = &self;
        let context = place.load(None, Value::Null)?;
        let quarantine = Quarantine::of(&context.state, &context.workspace);
        let entries = quarantine.list()?;
        let Self::Restore { entry: wanted, .. } = &self else {
            return entries.iter().try_for_each(|entry| {
                let path = entry.path.strip_prefix(&context.workspace).unwrap_or(&entry.path).display();
                let time = humantime::format_rfc3339_seconds(entry.time);
                print(format_args!("{}  {time}  {path}  (now {})", entry.id, entry.content.display()))
            });
        };
        let path = std::path::absolute(wanted)?;
        let entry = entries.iter().rfind(|entry| entry.id.to_string() == *wanted || entry.path == path);
        let entry = entry
            .with_context(|| format!("{wanted} is not in this workspace's quarantine; see `cordon quarantine list`"))?;
        let displaced =
            quarantine.restore(entry).with_context(|| format!("cannot restore {}", entry.path.display()))?;
        Recorder::new(&context, "control").control("restore", &entry.path.to_string_lossy())?;
        print(format_args!("Restored {}.", entry.path.display()))?;
        displaced.into_iter().try_for_each(|id| print(format_args!("What was in its place is now entry {id}.")))
    }
}
