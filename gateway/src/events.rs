//! Server-sent events. Each is written again with plain line ends, so the client reads what the gateway read.

#[derive(Debug, Default, PartialEq)]
pub struct Event {
    /// The `event`, `id` and `retry` fields and comments, each ending in a line feed.
    pub head: String,
    pub data: Option<String>,
}

impl Event {
    pub fn write(&self, out: &mut String) {
        self.write_with(self.data.as_deref(), out);
    }

    /// Writes the event with other data.
    pub fn write_with(&self, data: Option<&str>, out: &mut String) {
        out.push_str(&self.head);
        for line in data.into_iter().flat_map(|data| data.split('\n')) {
            out.extend(["data: ", line, "\n"]);
        }
        out.push('\n');
    }

    /// An event of the gateway's own making. Chat Completions events have no name.
    pub fn named(name: &str, data: impl ToString) -> Self {
        let head = if name.is_empty() { String::new() } else { format!("event: {name}\n") };
        Self { head, data: Some(data.to_string()) }
    }

    pub fn size(&self) -> usize {
        self.head.len() + self.data.as_ref().map_or(0, String::len)
    }
}

#[derive(Default)]
pub struct Parser {
    line: Vec<u8>,
    event: Event,
    after_carriage_return: bool,
    past_first_line: bool,
}

impl Parser {
    /// The events that `bytes` completes.
    pub fn push(&mut self, mut bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        while !bytes.is_empty() {
            if std::mem::take(&mut self.after_carriage_return) && bytes[0] == b'\n' {
                bytes = &bytes[1..];
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            self.line.extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]);
            let Some(end) = end else { break };
            self.after_carriage_return = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
            events.extend(self.end_line());
        }
        events
    }

    /// The last event, where a provider leaves out the empty line after it.
    pub fn finish(&mut self) -> Option<Event> {
        self.end_line().or_else(|| self.end_line())
    }

    /// The bytes of the unfinished event.
    pub fn pending(&self) -> usize {
        self.line.len() + self.event.size()
    }

    fn end_line(&mut self) -> Option<Event> {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let first = !std::mem::replace(&mut self.past_first_line, true);
        let line = if first { line.trim_start_matches('\u{feff}') } else { &line };
        if line.is_empty() {
            return Some(std::mem::take(&mut self.event)).filter(|event| *event != Event::default());
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match (field, &mut self.event.data) {
            ("data", Some(data)) => data.extend(["\n", value]),
            ("data", data) => *data = Some(value.to_owned()),
            ("" | "event" | "id" | "retry", _) => self.event.head.extend([line, "\n"]),
            // The standard has clients ignore other fields.
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn parse(mut bytes: &[u8], mut piece: impl FnMut() -> usize) -> Vec<Event> {
        let (mut parser, mut events) = (Parser::default(), Vec::new());
        while !bytes.is_empty() {
            let (first, rest) = bytes.split_at(piece().min(bytes.len()));
            events.extend(parser.push(first));
            bytes = rest;
        }
        events.extend(parser.finish());
        events
    }

    #[test]
    fn every_spelling_of_a_stream_gives_its_events() {
        let mut random = Rng::with_seed(1);
        for _ in 0..2_000 {
            let mut text =
                || (0..random.usize(..5)).map(|_| ["a", "中", ":", " ", "\n", "data"][random.usize(..6)]).collect();
            let events: Vec<Event> =
                (0..4).map(|n| Event::named(["", "ping"][n % 2], String::to_owned(&text()))).collect();
            let mut stream = String::from(["", "\u{feff}", "\n\n"][random.usize(..3)]);
            events.iter().for_each(|event| event.write(&mut stream));
            stream.truncate(stream.len() - random.usize(..3));
            let stream = stream.replace('\n', ["\n", "\r\n", "\r"][random.usize(..3)]);
            assert_eq!(parse(stream.as_bytes(), || random.usize(..9)), events, "{stream:?}");
        }
    }

    #[test]
    fn noise_reads_the_same_however_it_is_cut_and_once_written_again() {
        let pieces: [&[u8]; 11] =
            [b"data", b"event", b":", b" ", b"\n", b"\r", b"\xef\xbb\xbf", b"\xff", b"\xe4\xb8", b"\0", b"x"];
        let mut random = Rng::with_seed(2);
        for _ in 0..10_000 {
            let noise: Vec<u8> = (0..random.usize(..40)).flat_map(|_| pieces[random.usize(..11)]).copied().collect();
            let events = parse(&noise, || usize::MAX);
            assert_eq!(parse(&noise, || 1), events, "{noise:?}");
            assert_eq!(parse(&noise, || random.usize(..7)), events, "{noise:?}");
            let mut written = String::new();
            events.iter().for_each(|event| event.write(&mut written));
            assert_eq!(parse(written.as_bytes(), || usize::MAX), events, "{noise:?}");
        }
    }
}
