//! International bank account numbers (ISO 13616): the country's length, and MOD 97-10.

use super::Scan;
use crate::letters::{char_at, narrow, starts_word};
use crate::{Category, Validation, bytes};

/// Each country, and the length of its numbers.
const COUNTRIES: &[u8] = b"AD24 AE23 AL28 AO25 AT20 AZ28 BA20 BE16 BF28 BG22 BH22 BI27 BJ28 BR29 BY28 CF27 CG27 CH21 \
    CI28 CM27 CR22 CV25 CY28 CZ24 DE22 DJ27 DK18 DO28 DZ26 EE20 EG29 ES24 FI18 FK18 FO18 FR27 GA27 GB22 GE22 GI23 GL18 \
    GQ27 GR27 GT28 GW25 HN28 HR21 HU28 IE22 IL23 IQ23 IR26 IS26 IT27 JO30 KM27 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 \
    LY25 MA28 MC27 MD24 ME22 MG27 MK19 ML28 MN20 MR27 MT31 MU30 MZ25 NE28 NI28 NL18 NO15 OM23 PK24 PL28 PS29 PT25 QA29 \
    RO24 RS22 RU33 SA24 SC31 SD18 SE24 SI19 SK24 SM27 SN28 SO23 ST25 SV28 TD27 TG28 TL23 TN24 TR26 UA29 VA22 VG24 XK20 \
    YE30 ";

static LENGTHS: [u8; 1024] = {
    let (mut lengths, mut rest) = ([0; 1024], COUNTRIES);
    while let [first, second, tens, units, _, later @ ..] = rest {
        lengths[country(*first, *second)] = (*tens - b'0') * 10 + (*units - b'0');
        rest = later;
    }
    lengths
};

const fn country(first: u8, second: u8) -> usize {
    (first as usize % 32) * 32 + second as usize % 32
}

/// `start` is at two letters and two digits.
#[inline(never)]
pub(super) fn find(scan: &mut Scan, start: usize) {
    let text = scan.text;
    let length = usize::from(LENGTHS[country(text[start], text[start + 1])]);
    if length == 0 {
        return;
    }
    let (mut characters, mut end) = ([0; 34], start);
    for (index, slot) in characters[..length].iter_mut().enumerate() {
        let (joint, width) = char_at(text, end);
        end += if index >= 4 && matches!(narrow(joint), ' ' | '-') { width } else { 0 };
        *slot = bytes::at(text, end);
        if !slot.is_ascii_alphanumeric() {
            return;
        }
        end += 1;
    }
    let (head, account) = characters[..length].split_at(4);
    let values = account.iter().chain(head).filter_map(|&character| char::from(character).to_digit(36));
    if !bytes::at(text, end).is_ascii_alphanumeric()
        && values.fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97) == 1
        && is_account(head, account)
        && starts_word(text, start)
    {
        scan.report(Category::Iban, "iban", start..end, Validation::Checksum);
    }
}

/// One random token in 97 has the right remainder. An account is in one case and largely digits, and in the countries
/// whose codes are also hex it begins with nothing else.
fn is_account(head: &[u8], account: &[u8]) -> bool {
    let is_mixed = account.iter().any(u8::is_ascii_lowercase) && account.iter().chain(head).any(u8::is_ascii_uppercase);
    let digits = account.iter().filter(|character| character.is_ascii_digit()).count();
    let numeric = match head[..2] {
        [b'A' | b'a', b'D' | b'd'] => 8,
        [b'B' | b'b', b'F' | b'f'] => 0,
        _ if head.iter().all(u8::is_ascii_hexdigit) => account.len(),
        _ => 0,
    };
    let is_hash =
        head[0].is_ascii_lowercase() && digits < account.len() && head.iter().chain(account).all(u8::is_ascii_hexdigit);
    !is_mixed && !is_hash && digits * 2 >= account.len() && account[..numeric].iter().all(u8::is_ascii_digit)
}
