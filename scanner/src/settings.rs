//! What a scanner looks for.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::known::KnownValue;
use crate::{Allowlist, Category, Detector, Pattern};

/// How much the scanner looks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Minimal,
    #[default]
    Balanced,
    Aggressive,
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "minimal" => Ok(Self::Minimal),
            "balanced" => Ok(Self::Balanced),
            "aggressive" => Ok(Self::Aggressive),
            _ => Err("the levels are minimal, balanced and aggressive"),
        }
    }
}

#[derive(Clone)]
pub struct Settings {
    pub level: Level,
    /// Turns a category on or off, whatever the level.
    pub categories: BTreeMap<Category, bool>,
    /// Whether `aggressive` also hides tokens that merely look random.
    pub high_entropy: bool,
    /// Whether a name counts only where its context says that it is one.
    pub name_strict: bool,
    /// Secrets to find exactly, also when encoded.
    pub known: Vec<KnownValue>,
    /// Personal data from the session's vault, to find exactly at every level.
    pub remembered: Vec<(Category, String)>,
    pub patterns: Vec<Pattern>,
    pub allowlist: Allowlist,
    /// Further detectors, such as a dictionary or a data set.
    pub detectors: Vec<Arc<dyn Detector>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            level: Level::default(),
            categories: BTreeMap::new(),
            high_entropy: true,
            name_strict: true,
            known: Vec::new(),
            remembered: Vec::new(),
            patterns: Vec::new(),
            allowlist: Allowlist::default(),
            detectors: Vec::new(),
        }
    }
}

impl Settings {
    pub fn at(level: Level) -> Self {
        Self { level, ..Self::default() }
    }

    /// Whether the level and the switches together ask for `category`.
    pub fn detects(&self, category: Category) -> bool {
        let from = match category {
            Category::Secret | Category::Custom => Level::Minimal,
            Category::IdCard | Category::BankCard | Category::Iban => Level::Balanced,
            _ => Level::Aggressive,
        };
        self.categories.get(&category).copied().unwrap_or(self.level >= from)
    }
}
