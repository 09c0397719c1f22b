//! `dictionary`: the user's own terms, and protected data sets.

mod import;

use std::io::{self, Write};
use std::process::ExitCode;

use cordon_guard::Context;
use cordon_guard::record::Recorder;
use cordon_store::terms::{self, Edition};

use crate::cli::{Place, refuse_inside, say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Hide your own terms, and the identifiers of a table
    #[command(subcommand)]
    Dictionary(Action),
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Hide these terms wherever they appear
    Add(Terms),
    /// Stop hiding these terms
    Remove(Terms),
    /// Show the terms and the data sets
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        place: Place,
    },
    /// Protect the identifier columns of a CSV or TSV file, or add the lines of a .txt file as terms
    Import(import::Import),
}

#[derive(clap::Args)]
pub struct Terms {
    #[arg(required = true, value_name = "TERM")]
    terms: Vec<String>,
    #[command(flatten)]
    place: Place,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        refuse_inside()?;
        let Self::Dictionary(action) = self;
        let (Action::Add(Terms { place, .. })
        | Action::Remove(Terms { place, .. })
        | Action::List { place, .. }
        | Action::Import(import::Import { place, .. })) = &action;
        let context = place.load(None, serde_json::Value::Null)?;
        match action {
            Action::Add(Terms { terms, .. }) => {
                writeln!(io::stdout(), "added {}", counted(add(&context, &terms)?, "term"))?
            }
            Action::Remove(Terms { terms, .. }) => return remove(&context, &terms),
            Action::List { json, .. } => list(&context, json)?,
            Action::Import(import) => import.run(&context)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn add(context: &Context, new: &[impl AsRef<str>]) -> anyhow::Result<usize> {
    let added = terms::add(&context.state, new, context.config.min_custom_length)?;
    Recorder::new(context, "dictionary").control("dictionary-add", "")?;
    Ok(added)
}

fn remove(context: &Context, unwanted: &[String]) -> anyhow::Result<ExitCode> {
    let removed = terms::remove(&context.state, unwanted)?;
    let is_configured =
        |term: &String| context.config.dictionary.iter().any(|kept| kept.to_lowercase() == term.to_lowercase());
    if unwanted.iter().any(is_configured) {
        say("a term under `dictionary:` in a configuration file stays hidden until it is taken out there");
    }
    if removed == 0 {
        say(
            "nothing was removed: the dictionary has no such term; to erase a data set, run `cordon forget --dataset NAME`",
        );
        return Ok(ExitCode::FAILURE);
    }
    writeln!(io::stdout(), "removed {}", counted(removed, "term"))?;
    Recorder::new(context, "dictionary").control("dictionary-remove", "")?;
    Ok(ExitCode::SUCCESS)
}

fn list(context: &Context, json: bool) -> anyhow::Result<()> {
    let (state, configured) = (&context.state, &context.config.dictionary);
    let (stored, data_sets) = (terms::dictionary(state)?, Edition::current(state)?.open(state)?.data_sets);
    let mut out = io::BufWriter::new(io::stdout().lock());
    if json {
        writeln!(out, "{}", serde_json::json!({ "terms": stored, "configured": configured, "datasets": data_sets }))?;
    } else {
        stored.iter().try_for_each(|term| writeln!(out, "{term}"))?;
        configured.iter().try_for_each(|term| writeln!(out, "{}\t(from the configuration)", printable(term)))?;
        for set in &data_sets {
            let (rows, columns) = (counted(set.rows, "row"), printable(&set.columns.join(", ")));
            writeln!(out, "{}\t(a data set of {rows}: {columns})", set.name)?;
        }
    }
    Ok(out.flush()?)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A repository's configuration and a table's header can hold a terminal's control codes.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
