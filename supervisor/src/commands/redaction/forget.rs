//! `forget`.

use std::process::ExitCode;

use cordon_guard::record::Recorder;
use cordon_store::{terms, vault};

use crate::cli::{Place, print, refuse_inside, say};

#[derive(clap::Args)]
pub struct Forget {
    #[command(flatten)]
    what: What,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct What {
    /// Erase this session's vault. Its placeholders can never be restored again
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Erase this data set. Its values will no longer be hidden
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,
    /// Erase every vault and data set
    #[arg(long)]
    all: bool,
}

impl Forget {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        refuse_inside()?;
        let context = self.place.load(self.what.session.clone(), serde_json::Value::Null)?;
        let state = &context.state;
        let (subject, erased) = match &self.what {
            What { session: Some(session), .. } => {
                if !vault::forget(state, session)? {
                    say(format_args!("nothing was erased: there is no vault for the session `{session}`"));
                    return Ok(ExitCode::FAILURE);
                }
                (&session[..], format!("the vault of the session `{session}`"))
            }
            What { dataset: Some(name), .. } => {
                if !terms::forget(state, name)? {
                    say(format_args!(
                        "nothing was erased: there is no data set `{name}`; see `cordon dictionary list`"
                    ));
                    return Ok(ExitCode::FAILURE);
                }
                (&name[..], format!("the data set `{name}`"))
            }
            _ => ("", format!("{} vaults and {} data sets", vault::forget_all(state)?, terms::forget_all(state)?)),
        };
        print(format_args!("erased {erased}"))?;
        Recorder::new(&context, "forget").control("forget", subject)?;
        Ok(ExitCode::SUCCESS)
    }
}
