//! The gateway reads a stream of events, and the JSON in them, as its client will.
#![no_main]
#![allow(dead_code)]

#[path = "../../gateway/src/events.rs"]
mod events;
#[path = "../../gateway/src/json.rs"]
mod json;

use events::{Event, Parser};
use json::Node;
use serde_json::Value;

fn parse(bytes: &[u8], size: usize) -> Vec<Event> {
    let mut parser = Parser::default();
    let mut events: Vec<_> = bytes.chunks(size).flat_map(|piece| parser.push(piece)).collect();
    events.extend(parser.finish());
    events
}

fn compare(ours: &Node, theirs: &Value) {
    assert_eq!(ours.text(), theirs.as_str());
    assert_eq!(ours.items().len(), theirs.as_array().map_or(0, Vec::len));
    ours.items().iter().zip(theirs.as_array().into_iter().flatten()).for_each(|(ours, theirs)| compare(ours, theirs));
    theirs.as_object().into_iter().flatten().for_each(|(name, theirs)| compare(&ours[name], theirs));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (events, mut written) = (parse(bytes, usize::MAX), String::new());
    assert_eq!(parse(bytes, 1), events);
    events.iter().for_each(|event| event.write(&mut written));
    assert_eq!(parse(written.as_bytes(), usize::MAX), events);
    for text in events.iter().filter_map(|event| event.data.as_deref()).chain(str::from_utf8(bytes)) {
        if let (Ok(ours), Ok(theirs)) = (Node::parse(text), serde_json::from_str(text)) {
            compare(&ours, &theirs);
        }
    }
});
