//! What the scanner reports.

use std::borrow::Cow;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A kind of finding. Where findings overlap, the one listed first names the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    #[default]
    Secret,
    Custom,
    IdCard,
    BankCard,
    Iban,
    Ssn,
    Phone,
    Email,
    Org,
    Address,
    Name,
}

impl Category {
    pub const ALL: [Self; 11] = {
        use Category::*;
        [Secret, Custom, IdCard, BankCard, Iban, Ssn, Phone, Email, Org, Address, Name]
    };

    /// The name in configuration and in the audit log.
    pub fn name(self) -> &'static str {
        ["secret", "custom", "idcard", "bankcard", "iban", "ssn", "phone", "email", "org", "address", "name"]
            [self as usize]
    }

    /// The word in a placeholder, as in `[TERM_2]`.
    pub fn label(self) -> &'static str {
        ["SECRET", "TERM", "IDCARD", "BANKCARD", "IBAN", "SSN", "PHONE", "EMAIL", "ORG", "ADDR", "NAME"][self as usize]
    }
}

/// The evidence for a finding. Between overlapping findings of one category, the one listed first names the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Validation {
    /// Its check digits are right.
    Checksum,
    /// It has a distinctive format.
    Format,
    /// It equals a known value or a term.
    Exact,
    /// The words around it say what it is.
    Context,
    /// It merely looks random.
    Entropy,
}

impl Validation {
    pub fn name(self) -> &'static str {
        ["checksum", "format", "exact", "context", "entropy"][self as usize]
    }
}

/// One value to hide. It holds no part of the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub category: Category,
    /// Lower-case letters, digits and `_`, such as `aws_access_key`.
    pub rule: Cow<'static, str>,
    /// Byte offsets from the start of the input or stream.
    pub span: Range<usize>,
    pub validation: Validation,
}

impl Finding {
    pub fn new(category: Category, rule: &'static str, span: Range<usize>, validation: Validation) -> Self {
        Self { category, rule: Cow::Borrowed(rule), span, validation }
    }
}

/// Makes a rule id, which is safe inside a placeholder, out of a name that a user chose.
pub(crate) fn rule_id(name: &str) -> Cow<'static, str> {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut id = words.collect::<Vec<_>>().join("_").to_ascii_lowercase();
    id.truncate(48);
    if id.is_empty() { Cow::Borrowed("value") } else { Cow::Owned(id) }
}
