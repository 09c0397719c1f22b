//! Counts findings, for the closing line and the audit log. It holds no value.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use cordon_scanner::{Category, Finding, Validation};

use super::book::Fingerprint;

/// So many values are counted one by one. The rest are counted by rule, so memory is flat.
const DISTINCT_VALUES: usize = 10_000;

/// One value, or all the values of one rule that came after the first ten thousand.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub category: Category,
    pub rule: Cow<'static, str>,
    pub validation: Validation,
    /// False in monitor mode.
    pub replaced: bool,
    pub occurrences: u64,
    pub placeholder: Option<String>,
    pub fingerprint: Option<Fingerprint>,
    /// For personal data, `138*****111`.
    pub mask: Option<String>,
    /// The length and kind of its characters, as in `11 digits`.
    pub shape: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    sightings: Vec<Sighting>,
    by_value: HashMap<(Fingerprint, bool), usize>,
    by_rule: HashMap<(Cow<'static, str>, Category, bool), usize>,
    /// Pieces of text that read as one of the session's placeholders, and became `[LITERAL_n]`.
    pub literals: u64,
    /// Rows of tables that the cap withheld.
    pub rows: u64,
    /// Text passed unscanned, because of a pause.
    pub paused: bool,
}

impl Tally {
    pub fn sightings(&self) -> &[Sighting] {
        &self.sightings
    }

    /// Occurrences by category, also those that monitor mode left in place.
    pub fn counts(&self) -> BTreeMap<Category, u64> {
        count(self.sightings.iter())
    }

    pub fn total(&self) -> u64 {
        self.sightings.iter().map(|sighting| sighting.occurrences).sum()
    }

    /// The text of the `cordon:` line that ends output in which anything was replaced.
    pub fn closing_line(&self) -> Option<String> {
        let replaced = count(self.sightings.iter().filter(|sighting| sighting.replaced));
        let replaced = replaced.into_iter().map(|(category, count)| (category.name(), count));
        let kinds: Vec<_> = replaced.chain([("literal", self.literals)]).filter(|(_, count)| *count > 0).collect();
        let total: u64 = kinds.iter().map(|(_, count)| count).sum();
        let kinds = kinds.iter().map(|(kind, count)| format!("{count} {kind}")).collect::<Vec<_>>().join(", ");
        let values = if total == 1 { "value" } else { "values" };
        let redacted = (total > 0).then(|| {
            format!("redacted {total} {values} ({kinds}); this output holds placeholders, so it is not an exact copy")
        });
        let withheld = (self.rows > 0).then(|| {
            format!("table rows withheld: {}; the user can raise `datasets.maxRows` in the configuration", self.rows)
        });
        redacted.into_iter().chain(withheld).reduce(|first, second| format!("{first}; {second}"))
    }

    /// Counts one occurrence. With no `placeholder` it was left in place.
    pub(super) fn add(&mut self, finding: &Finding, value: &[u8], fingerprint: Fingerprint, placeholder: Option<&str>) {
        let Finding { category, ref rule, validation, .. } = *finding;
        let (replaced, next) = (placeholder.is_some(), self.sightings.len());
        let has_room = self.by_value.len() < DISTINCT_VALUES;
        let index = match self.by_value.get(&(fingerprint, replaced)) {
            Some(index) => *index,
            None if has_room => *self.by_value.entry((fingerprint, replaced)).or_insert(next),
            None => *self.by_rule.entry((rule.clone(), category, replaced)).or_insert(next),
        };
        if index == next {
            let is_personal = category != Category::Secret;
            self.sightings.push(Sighting {
                category,
                rule: rule.clone(),
                validation,
                replaced,
                occurrences: 0,
                placeholder: placeholder.filter(|_| has_room).map(str::to_owned),
                fingerprint: has_room.then_some(fingerprint),
                mask: (has_room && is_personal).then(|| mask(category, value)),
                shape: has_room.then(|| shape(value)),
            });
        }
        self.sightings[index].occurrences += 1;
    }

    /// Adds the counts of `other` to these.
    pub fn absorb(&mut self, other: Self) {
        (self.literals, self.paused) = (self.literals + other.literals, self.paused || other.paused);
        self.rows += other.rows;
        for sighting in other.sightings {
            let next = self.sightings.len();
            let index = match sighting.fingerprint {
                Some(fingerprint) => self.by_value.entry((fingerprint, sighting.replaced)).or_insert(next),
                None => {
                    self.by_rule.entry((sighting.rule.clone(), sighting.category, sighting.replaced)).or_insert(next)
                }
            };
            match self.sightings.get_mut(*index) {
                Some(earlier) => earlier.occurrences += sighting.occurrences,
                None => self.sightings.push(sighting),
            }
        }
    }
}

fn count<'a>(sightings: impl Iterator<Item = &'a Sighting>) -> BTreeMap<Category, u64> {
    let mut counts = BTreeMap::new();
    sightings.for_each(|sighting| *counts.entry(sighting.category).or_default() += sighting.occurrences);
    counts
}

/// Enough to recognise personal data and too little to use it: up to three characters at each end, and never more
/// than three in ten. A secret shows nothing.
pub fn mask(category: Category, value: &[u8]) -> String {
    if category == Category::Secret {
        return "********".to_owned();
    }
    let characters: Vec<char> = String::from_utf8_lossy(value).chars().collect();
    let (length, shown) = (characters.len(), (characters.len() * 3 / 10).min(3));
    let hidden = std::iter::repeat_n(&'*', (length - 2 * shown).min(16));
    let masked = characters[..shown].iter().chain(hidden).chain(&characters[length - shown..]);
    masked.map(|character| if character.is_control() { '*' } else { *character }).collect()
}

fn shape(value: &[u8]) -> String {
    let kind = if value.iter().all(u8::is_ascii_digit) {
        "digits"
    } else if value.iter().all(u8::is_ascii_alphanumeric) {
        "alphanumerics"
    } else {
        "characters"
    };
    format!("{} {kind}", String::from_utf8_lossy(value).chars().count())
}
