//! Detectors of secrets.

use std::ops::Range;

use crate::bytes::{self, ALNUM, URL_SAFE};
use crate::search::Search;
use crate::{Settings, Validation};

/// Tries `anchors`, and returns the first that was not tried.
pub(crate) fn search(search: &mut Search, anchors: Range<usize>, settings: &Settings) -> usize {
    let text = search.text;
    for at in anchors.clone().filter(|&at| !ALNUM.has(bytes::before(text, at)) || text[at] == b':') {
        for (prefix, rule) in [("ghp_", "github_token"), ("AKIA", "aws_access_key"), ("sk-", "openai_key")] {
            if text[at..].starts_with(prefix.as_bytes()) && URL_SAFE.end(text, at, 256) >= at + 20 {
                search.secret(rule, at..URL_SAFE.end(text, at, 256), Validation::Format);
            }
        }
        if text[at..].starts_with(b"://") {
            let user = URL_SAFE.end(text, at + 3, 256);
            let end = URL_SAFE.end(text, user + 1, 256);
            if bytes::at(text, user) == b':' && bytes::at(text, end) == b'@' {
                search.secret("url_password", user + 1..end, Validation::Context);
            }
        }
        if ALNUM.has(text[at]) || text[at] == 0xef {
            settings.detectors.iter().for_each(|detector| detector.at_number(text, at, search.found));
        }
    }
    anchors.end
}
