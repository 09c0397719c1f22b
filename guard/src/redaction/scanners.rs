//! Builds scanners from the configuration and the vault, and keeps them until the vault changes.

use std::sync::Arc;

use cordon_scanner::known::KnownValue;
use cordon_scanner::{Allowlist, Category, Level, Pattern, Scanner, Settings};
use cordon_store::vault::Vault;

use super::terms::Terms;
use super::{Error, Source};
use crate::Context;

pub(super) struct Scanners {
    level: Level,
    pub known: Vec<KnownValue>,
    pub entropy_for_user_only: bool,
    configured: Option<Settings>,
    terms: Terms,
    /// For the user's text and for the rest, as of `edition`.
    built: [Option<Arc<Scanner>>; 2],
    /// The vault's generation and number of values.
    edition: (u64, usize),
}

impl Scanners {
    pub fn new(level: Level, known: Vec<KnownValue>) -> Self {
        let (configured, terms, built, edition) = Default::default();
        Self { level, known, entropy_for_user_only: false, configured, terms, built, edition }
    }

    pub fn refresh_terms(&mut self, context: &Context) -> std::io::Result<&Terms> {
        if self.terms.refresh(context)? {
            self.built = [None, None];
        }
        Ok(&self.terms)
    }

    pub fn get(&mut self, context: &Context, vault: Option<&Vault>, source: Source) -> Result<Arc<Scanner>, Error> {
        self.refresh_terms(context)?;
        let edition = vault.map_or((0, 0), |vault| (vault.generation(), vault.values().len()));
        if std::mem::replace(&mut self.edition, edition) != edition {
            self.built = [None, None];
        }
        let is_user = source == Source::User;
        if let Some(scanner) = &self.built[usize::from(is_user)] {
            return Ok(scanner.clone());
        }
        let mut settings = self.settings(context, source)?;
        settings.detectors.clone_from(&self.terms.detectors);
        settings.remembered = vault.into_iter().flat_map(Vault::values).filter_map(remembered).collect();
        Ok(self.built[usize::from(is_user)].insert(Arc::new(Scanner::new(settings))).clone())
    }

    /// The settings for `source`, less the vault's values.
    pub fn settings(&mut self, context: &Context, source: Source) -> Result<Settings, Error> {
        let mut settings = match &self.configured {
            Some(settings) => settings.clone(),
            None => self.configured.insert(configure(context, self.known.clone())?).clone(),
        };
        (settings.level, settings.high_entropy) = match source {
            Source::User => (context.config.levels.input, true),
            Source::Output | Source::Relayed => (self.level, !self.entropy_for_user_only),
        };
        Ok(settings)
    }
}

fn configure(context: &Context, known: Vec<KnownValue>) -> Result<Settings, Error> {
    let config = &context.config;
    let patterns = config.extra.iter().map(|extra| Pattern::new(&extra.category, extra.kind(), extra.pattern.as_ref()));
    let allowlist = Allowlist::new(config.allowlist.values.clone(), &config.allowlist.patterns);
    Ok(Settings {
        categories: config.categories.clone(),
        name_strict: config.name_strict,
        known,
        patterns: patterns.collect::<Result<_, _>>().map_err(|_| Error::Pattern)?,
        allowlist: allowlist.map_err(|_| Error::Pattern)?,
        ..Settings::default()
    })
}

fn remembered((name, value): &(Arc<str>, Arc<[u8]>)) -> Option<(Category, String)> {
    let (label, _) = name.trim_start_matches("PII_").split_once('_')?;
    let category = Category::ALL.into_iter().find(|category| category.label() == label)?;
    Some((category, str::from_utf8(value).ok()?.to_owned()))
}
