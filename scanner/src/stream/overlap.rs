//! Joins overlapping findings, so that no part of any of them stays in sight.

use std::cmp::Reverse;

use super::REACH;
use crate::{Category, Finding};

pub(super) fn sort(findings: &mut [Finding]) {
    findings.sort_by(|a, b| (a.span.start, rank(a)).cmp(&(b.span.start, rank(b))));
}

fn rank(finding: &Finding) -> impl Ord {
    (finding.category, finding.validation, Reverse(finding.span.len()), &finding.rule)
}

/// Joins the first of the sorted `findings` with those that overlap it, from `floor` on, and says how many that took.
/// The one with the highest priority names the result. An endless chain is cut, to keep memory flat.
pub(super) fn join(findings: &[Finding], floor: usize) -> (Finding, usize) {
    let mut best = &findings[0];
    let mut span = best.span.start.max(floor)..best.span.end;
    let mut count = 1;
    for next in &findings[1..] {
        if next.span.start >= span.end.min(span.start + REACH) {
            break;
        }
        count += 1;
        if next.span.end > floor && !is_password_and_host(next, best) {
            span.end = if is_password_and_host(best, next) { next.span.end } else { span.end.max(next.span.end) };
            best = std::cmp::min_by_key(best, next, |&finding| rank(finding));
        }
    }
    (Finding { span, ..best.clone() }, count)
}

/// `password@host` in a URL looks like an email address, and is none.
fn is_password_and_host(email: &Finding, secret: &Finding) -> bool {
    email.category == Category::Email && secret.category == Category::Secret && email.span.start >= secret.span.start
}
