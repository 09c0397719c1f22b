//! `explain`.

use std::path::{Path, PathBuf};

use cordon_store::state::expand_home;
use serde_json::Value;

use crate::cli::{Place, print};

#[derive(clap::Args)]
pub struct Explain {
    /// A path, or a host with an optional port. Write ./NAME for a file that does not exist yet
    #[arg(value_name = "PATH|HOST")]
    subject: PathBuf,
    #[command(flatten)]
    place: Place,
}

fn is_a_host(text: &str) -> bool {
    let has_a_hosts_shape = text.contains(['.', ':']) && !text.contains('/') && !text.starts_with(['.', '~']);
    let path = Path::new(text);
    text.contains("://")
        || ((has_a_hosts_shape || text == "localhost")
            && path.symlink_metadata().is_err()
            && !cordon_plan::may_be_protected(path))
}

impl Explain {
    pub fn run(self) -> anyhow::Result<()> {
        let context = self.place.load(None, Value::Null)?;
        if let Some(host) = self.subject.to_str().filter(|text| is_a_host(text)) {
            return print(cordon_policy::network::explain(&context.config.network, host).map_err(anyhow::Error::msg)?);
        }
        let path = std::path::absolute(expand_home(&self.subject))?;
        let explanation = cordon_guard::known::lookout(&context)?.explain(&path);
        print(format_args!("{}.", explanation.reason))?;
        let remedies = [("read", &explanation.to_read), ("write", &explanation.to_write)];
        remedies
            .iter()
            .filter_map(|(verb, remedy)| Some((verb, remedy.as_ref()?)))
            .try_for_each(|(verb, remedy)| print(format_args!("To let commands {verb} it, {remedy}.")))
    }
}
