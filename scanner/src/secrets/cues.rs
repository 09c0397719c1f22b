//! Words that announce a password without being its name in code: those of other languages, and some commands and calls.

use super::name::Strength;
use super::{assignment, command, nearby, table};
use crate::bytes;
use crate::search::Search;

#[derive(Clone, Copy)]
enum Cue {
    /// It can head a column, or come right before a value.
    Word(Strength),
    /// A password may be among its arguments.
    Command,
    /// `user/password@host` follows.
    Oracle,
}

/// Each word, and where in it the sieve's keyword starts. Those with the same keyword stand together, and ASCII letters
/// have either case. Words that can be a part of a name in code are in the lexicon instead.
#[rustfmt::skip]
const CUES: [(&str, usize, Cue); 27] = {
    const PASSWORD: Cue = Cue::Word(Strength::Password);
    const TOKEN: Cue = Cue::Word(Strength::Token);
    [
        ("密码", 0, PASSWORD), ("密碼", 0, PASSWORD), ("密钥", 0, TOKEN),
        ("口令", 3, PASSWORD), ("令牌", 0, TOKEN), ("秘钥", 0, TOKEN),
        ("パスワード", 6, PASSWORD), ("비밀번호", 3, PASSWORD), ("пароль", 8, PASSWORD), ("Пароль", 8, PASSWORD),
        ("المرور", 7, PASSWORD), ("khẩu", 1, PASSWORD), ("contraseña", 6, PASSWORD), ("hasło", 1, PASSWORD),
        ("şifre", 2, PASSWORD), ("Şifre", 2, PASSWORD), ("lösenord", 5, PASSWORD),
        ("net use", 2, Cue::Command), ("add_user", 2, Cue::Command), ("superuser", 4, Cue::Command),
        ("setuser", 2, Cue::Command), ("sqlplus ", 2, Cue::Oracle), ("btoa(", 0, Cue::Command), ("server community", 12, Cue::Command),
        ("signtool", 2, Cue::Command), ("jwt.sign(", 1, Cue::Command), ("crypt(", 2, Cue::Command),
    ]
};

/// The first three bytes of a keyword, in either case.
const fn head(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], 0]) | 0x20_2020
}

const HEADS: [u32; CUES.len()] = {
    let (mut heads, mut index) = ([0; CUES.len()], 0);
    while index < CUES.len() {
        heads[index] = head(CUES[index].0.as_bytes(), CUES[index].1);
        index += 1;
    }
    heads
};

pub(super) fn at_keyword(search: &mut Search, at: usize) {
    let (text, found) = (search.text, head(&bytes::four(search.text, at), 0));
    let first = HEADS.iter().position(|head| *head == found).unwrap_or(CUES.len());
    let mut alike = (first..CUES.len()).take_while(|&index| HEADS[index] == found).map(|index| CUES[index]);
    let whole = alike.find_map(|(word, offset, cue)| {
        let start = at.checked_sub(offset)?;
        bytes::begins(&text[start..], word).then_some((start..start + word.len(), cue))
    });
    let Some((name, cue)) = whole else { return };
    match cue {
        Cue::Word(strength) => {
            let found = search.found.len();
            assignment::at_foreign(search, name.clone(), strength);
            if search.found.len() == found && strength == Strength::Password {
                nearby::after(search, name.end);
            }
            table::at_name(search, name);
        }
        Cue::Command => nearby::after(search, name.end),
        Cue::Oracle => {
            let option = if bytes::at(text, name.end) == b'-' { 3 } else { 0 };
            command::at_oracle_login(search, text.len().min(name.end + option));
        }
    }
}

/// What a heading says if it ends with such a word.
pub(super) fn strength(heading: &[u8]) -> Option<Strength> {
    CUES.iter().find_map(|(word, _, cue)| match cue {
        Cue::Word(strength) if bytes::ends(heading, word) => Some(*strength),
        _ => None,
    })
}

#[test]
fn the_sieve_stops_at_each_cue() {
    use super::sieve::{Keyword, keyword};
    for (word, offset, _) in CUES {
        assert_eq!(keyword(word.as_bytes(), offset), Some(Keyword::Cue), "{word}");
    }
}
