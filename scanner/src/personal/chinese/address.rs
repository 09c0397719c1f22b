//! Chinese addresses: divisions, then a road or an estate, then numbers.

use super::vocabulary::{BREAK, DIVISION, PLACE, ROAD};
use super::{WIDTH, is_han, roles, value_start, word_at};
use crate::personal::Scan;
use crate::personal::number::digit_at;
use crate::{Category, Validation, bytes};

const MOST_CHARACTERS: usize = 40;
const COUNTERS: [&str; 14] = ["号楼", "号院", "单元", "号", "號", "弄", "栋", "幢", "座", "楼", "层", "室", "组", "房"];

/// Finds the address whose house or building number ends at `end`.
#[inline(never)]
pub(in crate::personal) fn after_number(scan: &mut Scan, end: usize) {
    let text = scan.text;
    let counter = end + usize::from(bytes::at(text, end) == b' ');
    // 2号线 is a metro line.
    if word_at(text, counter, &COUNTERS[..9]).is_none() || word_at(text, counter, &["号线"]).is_some() {
        return;
    }
    let mut number = end;
    while end - number < 8 * WIDTH {
        match text[..number] {
            [.., b'0'..=b'9' | b'-' | b'A'..=b'Z'] => number -= 1,
            [.., 0xef, 0xbc, 0x90..=0x99] => number -= WIDTH,
            _ => break,
        }
    }
    let mut road = number - usize::from(bytes::before(text, number) == b' ');
    road -= ["甲", "乙", "丙"].iter().find(|mark| text[..road].ends_with(mark.as_bytes())).map_or(0, |_| WIDTH);
    let is_road = (roles(text, road.wrapping_sub(WIDTH), 1) | roles(text, road.wrapping_sub(2 * WIDTH), 2)) & ROAD != 0;
    let (start, divisions) = start(text, road);
    // 这里3号 and 通道2号 have a road's last character, and no name before it.
    let is_street =
        ["路", "街", "大道", "巷", "胡同", "小区", "大厦"].iter().any(|kind| text[..road].ends_with(kind.as_bytes()));
    if is_street && road - start >= 3 * WIDTH || divisions >= 2 || is_road && divisions == 1 {
        scan.report(Category::Address, "address_cn", start..details_end(text, number), Validation::Format);
    }
}

/// After `地址：`, anything that has two parts of an address, or a place and one.
pub(super) fn after_label(scan: &mut Scan, label_end: usize) {
    let text = scan.text;
    let (start, _) = value_start(text, label_end);
    let (mut at, mut end, mut parts) = (start, start, usize::from(roles(text, start, 2) & PLACE != 0));
    while at - start < MOST_CHARACTERS * WIDTH && is_han(text, at) && word_at(text, at, &["的"]).is_none() {
        let is_part = (roles(text, at, 1) | roles(text, at.wrapping_sub(WIDTH), 2)) & (DIVISION | ROAD) != 0;
        at += WIDTH;
        if at - end >= 2 * WIDTH && (is_part || parts > 1 && word_at(text, at - WIDTH, &COUNTERS).is_some()) {
            (end, parts) = (at, parts + 1);
        }
    }
    if parts >= 2 + usize::from(end - start <= 3 * WIDTH) {
        scan.report(Category::Address, "address_cn", start..details_end(text, end), Validation::Context);
    }
}

/// Where the address whose road ends at `road` starts, and how many divisions it names.
fn start(text: &[u8], road: usize) -> (usize, usize) {
    let (mut start, mut divisions, mut part_end, mut place) = (road, 0, road, None);
    while let Some(at) = start.checked_sub(WIDTH).filter(|&at| road - at <= MOST_CHARACTERS * WIDTH && is_han(text, at))
    {
        let (single, pair) = (roles(text, at, 1), roles(text, at.wrapping_sub(WIDTH), 2));
        // A name has at least two characters, whatever they are: 和平路, 向阳区.
        let is_grammar = word_at(text, at, &["的", "是", "在", "了", "这", "那"]).is_some();
        if is_grammar
            || part_end - at > 3 * WIDTH && (single | pair) & BREAK != 0 && pair & PLACE == 0 && single & DIVISION == 0
        {
            break;
        }
        if single & DIVISION != 0 && pair & (ROAD | PLACE) == 0 && part_end - at > 2 * WIDTH {
            (divisions, part_end, place) = (divisions + 1, start, None);
        }
        start = at;
        if roles(text, at, 2) & PLACE != 0 && divisions > 0 {
            place = Some(at);
        }
    }
    (place.unwrap_or(start), divisions)
}

/// Takes in the numbers, buildings and rooms from `end` on.
fn details_end(text: &[u8], mut end: usize) -> usize {
    for _ in 0..8 {
        let start = end + usize::from(bytes::at(text, end) == b' ');
        let mut at = start;
        while at - start < 8 * WIDTH {
            let is_mark = matches!(bytes::at(text, at), b'A'..=b'Z' | b'-' | b'#');
            let Some(length) = digit_at(text, at).map(|(_, length)| length).or(is_mark.then_some(1)) else { break };
            at += length;
        }
        let counter = at + usize::from(bytes::at(text, at) == b' ');
        if let Some(length) = word_at(text, counter.min(text.len()), &COUNTERS).filter(|_| at > start) {
            end = counter + length;
        } else if at > start {
            // A room's number needs no counter, but a phone number is not one.
            let is_room = start == end && at - start <= 8 && !bytes::at(text, at).is_ascii_alphabetic();
            return if is_room { at } else { end };
        } else {
            let mut name = (0..10)
                .map(|index| end + index * WIDTH)
                .take_while(|&at| is_han(text, at) && roles(text, at, 1) & BREAK == 0);
            let Some(kind) = name
                .find(|&at| roles(text, at, 2) & ROAD != 0 || word_at(text, at, &["花园", "大楼", "家园"]).is_some())
            else {
                break;
            };
            end = kind + 2 * WIDTH;
        }
    }
    end
}
