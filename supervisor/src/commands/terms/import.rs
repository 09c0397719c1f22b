//! `dictionary import`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use cordon_guard::Context;
use cordon_guard::record::Recorder;
use cordon_store::terms::{self, Error, MOST_BYTES, Options, Summary};

use super::{counted, printable};
use crate::cli::{Place, say};

#[derive(clap::Args)]
pub struct Import {
    /// The file, or `-` for standard input
    file: PathBuf,
    /// The columns to protect [default: those that look like identifiers]
    #[arg(long, alias = "column", value_name = "NAME,…", value_delimiter = ',')]
    columns: Vec<String>,
    /// The data set's name. An earlier one of that name is replaced [default: the file's name]
    #[arg(long)]
    name: Option<String>,
    /// The first row is data, and --columns takes numbers
    #[arg(long)]
    no_header: bool,
    /// The file's encoding, such as gb18030 or windows-1252 [default: UTF-8]
    #[arg(long)]
    encoding: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub place: Place,
}

impl Import {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let source = if self.is_stdin() { "standard input".into() } else { self.file.to_string_lossy() };
        self.import(context).with_context(|| format!("cannot import {source}"))
    }

    fn is_stdin(&self) -> bool {
        self.file.as_os_str() == "-"
    }

    fn import(&self, context: &Context) -> anyhow::Result<()> {
        let bytes = self.read()?;
        let text = terms::decode(&bytes, self.encoding.as_deref())?;
        let source = (!self.is_stdin()).then(|| std::path::absolute(&self.file)).transpose()?;
        let source = source.map(|path| path.to_string_lossy().into_owned());
        let name = self.name.clone().or_else(|| Some(terms::name_for(&context.state, source.as_ref()?)));
        let name = name.context("name the data set with --name")?;
        let options = Options { columns: self.columns.clone(), no_header: self.no_header, source };
        match terms::import(&context.state, &name, &text, &options) {
            Err(Error::NoHeader)
                if self.file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("txt"))
                    && !text.contains('\t') =>
            {
                let lines: Vec<_> = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
                let added = super::add(context, &lines)?;
                let report = if self.json {
                    format!("{{\"added\":{added}}}")
                } else {
                    format!("added {}", counted(added, "term"))
                };
                Ok(writeln!(io::stdout(), "{report}")?)
            }
            summary => {
                self.report(&summary?, context.config.datasets.max_rows)?;
                Ok(Recorder::new(context, "dictionary").control("dictionary-import", &name)?)
            }
        }
    }

    fn read(&self) -> anyhow::Result<Vec<u8>> {
        let too_large =
            || format!("it is over the limit of {} GiB; keep only the identifier columns", MOST_BYTES >> 30);
        let mut bytes = Vec::new();
        if self.is_stdin() {
            io::stdin().take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
        } else {
            let file = File::open(&self.file)?;
            ensure!(file.metadata()?.len() <= MOST_BYTES, too_large());
            file.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
        }
        ensure!(bytes.len() as u64 <= MOST_BYTES, too_large());
        Ok(bytes)
    }

    fn report(&self, summary: &Summary, max_rows: usize) -> anyhow::Result<()> {
        let mut out = io::stdout().lock();
        let Summary { name, rows, columns, other_columns, values, labelled, skipped, .. } = summary;
        if self.json {
            writeln!(out, "{}", serde_json::to_string(summary)?)?;
        } else {
            writeln!(
                out,
                "imported the data set `{name}`: {} from {}",
                counted(values + labelled, "value"),
                counted(*rows, "row")
            )?;
            writeln!(out, "protected columns: {}", printable(&columns.join(", ")))?;
            if !other_columns.is_empty() {
                writeln!(out, "other columns: {}", printable(&other_columns.join(", ")))?;
            }
            writeln!(out, "tables in output are now cut after {} (datasets.maxRows)", counted(max_rows, "row"))?;
        }
        if *labelled > 0 {
            say(format_args!(
                "{} could be any statistic: such a number is hidden only after its column's name",
                counted(*labelled, "value")
            ));
        }
        if *skipped > 0 {
            say(format_args!(
                "{} will not be hidden: one character, a number below 1000, a decimal, or a long text",
                counted(*skipped, "value")
            ));
        }
        Ok(())
    }
}
