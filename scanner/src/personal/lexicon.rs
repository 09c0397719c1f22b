//! A hash table of words and their roles, built by the compiler. It holds no pointers, so it costs nothing to load.

/// A set of roles, one bit each.
pub(super) type Roles = u32;

const ROLE_BITS: u32 = 26;

/// Each slot has the top of a word's hash above its roles. `SLOTS` is a power of two.
pub(super) struct Lexicon<const SLOTS: usize>([u64; SLOTS]);

impl<const SLOTS: usize> Lexicon<SLOTS> {
    /// Each list gives its roles to its words, which are separated by white space.
    pub const fn new(lists: &[(Roles, &str)]) -> Self {
        let (mut table, mut list, mut words) = (Self([0; SLOTS]), 0, 0);
        while list < lists.len() {
            let (roles, mut rest) = (lists[list].0, lists[list].1.as_bytes());
            while let Some((word, after)) = split_word(rest) {
                let key = key(word);
                table.0[table.slot(key)] |= key << ROLE_BITS | roles as u64;
                (rest, words) = (after, words + 1);
            }
            list += 1;
        }
        assert!(words < SLOTS / 2, "a fuller table is slow");
        table
    }

    /// The roles of `word`, ignoring ASCII case.
    #[inline]
    pub fn roles(&self, word: &[u8]) -> Roles {
        self.0[self.slot(key(word))] as Roles & ((1 << ROLE_BITS) - 1)
    }

    #[inline]
    const fn slot(&self, key: u64) -> usize {
        let mut slot = key as usize % SLOTS;
        while self.0[slot] != 0 && self.0[slot] >> ROLE_BITS != key {
            slot = (slot + 1) % SLOTS;
        }
        slot
    }
}

/// The first word of a list, and what follows it.
pub(super) const fn split_word(list: &[u8]) -> Option<(&[u8], &[u8])> {
    let (list, mut length) = (list.trim_ascii_start(), 0);
    while length < list.len() && !list[length].is_ascii_whitespace() {
        length += 1;
    }
    if length == 0 { None } else { Some(list.split_at(length)) }
}

/// Hashes the length and the bytes at both ends, with no loop. Words of up to 16 bytes are covered whole.
#[inline]
const fn key(word: &[u8]) -> u64 {
    let (head, tail) = if let (Some(head), Some(tail)) = (word.first_chunk(), word.last_chunk()) {
        (u64::from_le_bytes(*head), u64::from_le_bytes(*tail))
    } else if let (Some(head), Some(tail)) = (word.first_chunk(), word.last_chunk()) {
        (u32::from_le_bytes(*head) as u64, u32::from_le_bytes(*tail) as u64)
    } else if let [first, ..] = *word {
        (first as u64 | (word[word.len() / 2] as u64) << 8, word[word.len() - 1] as u64)
    } else {
        (0, 0)
    };
    let product = (lower(head) ^ 0x9e37_79b9_7f4a_7c15) as u128 * (lower(tail) ^ 0xd6e8_feb8_6659_fd93) as u128;
    let mixed = (product as u64 ^ (product >> 64) as u64).wrapping_add(word.len() as u64);
    mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> ROLE_BITS
}

/// Sets the lower-case bit of each ASCII byte.
const fn lower(bytes: u64) -> u64 {
    bytes | (!bytes & 0x8080_8080_8080_8080) >> 2
}
