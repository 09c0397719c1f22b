//! Backslash escapes and braces.

/// The most words that the braces of one word give. Past that, the rest stay as written.
const MAX_ALTERNATIVES: usize = 256;
/// Braces in a longer word stay as written.
const LONGEST_EXPANDED: usize = 64 << 10;

/// Drops each backslash that stands before such a character, and each line continuation.
pub(super) fn unescape(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let mut characters = after.chars();
        match characters.next() {
            Some(next) if is_escapable(next) => plain.push(next),
            Some('\n') => {}
            next => plain.extend(['\\'].into_iter().chain(next)),
        }
        rest = characters.as_str();
    }
    plain + rest
}

/// The escapes of `$'…'`, `printf` and `echo -e`.
pub(super) fn interpret(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        let number = |digits: &str, radix, most| {
            let length = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            Some((char::from(u8::from_str_radix(&digits[..length], radix).ok()?), after.len() - digits.len() + length))
        };
        let (character, length) = match after.as_bytes().first() {
            Some(b'n') => Some(('\n', 1)),
            Some(b't') => Some(('\t', 1)),
            Some(quote @ (b'\\' | b'\'' | b'"')) => Some((char::from(*quote), 1)),
            Some(b'x') => number(&after[1..], 16, 2),
            Some(b'0') => number(after, 8, 4),
            _ => number(after, 8, 3),
        }
        .unwrap_or(('\\', 0));
        plain.push_str(before);
        plain.push(character);
        rest = &after[length..];
    }
    plain + rest
}

/// Brace expansion, in the shell's order.
pub(super) fn alternatives(text: String) -> Vec<String> {
    if text.len() > LONGEST_EXPANDED || !text.contains('{') {
        return vec![text];
    }
    let (mut done, mut pending) = (Vec::new(), vec![text]);
    while let Some(text) = pending.pop() {
        match first_group(&text).filter(|cuts| done.len() + pending.len() + cuts.len() <= MAX_ALTERNATIVES) {
            Some(cuts) => {
                let (before, after) = (&text[..cuts[0]], &text[cuts[cuts.len() - 1] + 1..]);
                pending.extend(cuts.windows(2).rev().map(|cut| [before, &text[cut[0] + 1..cut[1]], after].concat()));
            }
            None => done.push(text),
        }
    }
    done
}

/// The positions of the braces and commas of the first group to close.
fn first_group(text: &str) -> Option<Vec<usize>> {
    let (mut open, mut bytes) = (Vec::<Vec<usize>>::new(), text.bytes().enumerate());
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'{' => open.push(vec![index]),
            b',' => open.last_mut().into_iter().for_each(|cuts| cuts.push(index)),
            b'}' => {
                if let Some(cuts) = open.pop().filter(|cuts| cuts.len() > 1) {
                    return Some([cuts, vec![index]].concat());
                }
            }
            _ => {}
        }
    }
    None
}
