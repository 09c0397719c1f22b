//! Content encodings, undone within a limit.

use std::io::{self, Read, Write};

use bytes::Bytes;
use flate2::{read, write};
use hyper::header::CONTENT_ENCODING;
use hyper::{HeaderMap, StatusCode};

use crate::refusal::Refusal;

/// Removes the header that names the body's encoding, and returns its value, unless that is `identity`.
pub fn take_encoding(headers: &mut HeaderMap) -> Option<String> {
    let name = String::from_utf8_lossy(headers.remove(CONTENT_ENCODING)?.as_bytes()).to_lowercase();
    Some(name).filter(|name| !matches!(name.as_str(), "" | "identity"))
}

fn unsupported() -> Refusal {
    Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the body is compressed in a way that the gateway cannot read")
}

fn damaged(error: impl std::fmt::Display) -> Refusal {
    Refusal::new(StatusCode::BAD_REQUEST, format!("the body does not decompress: {error}"))
}

pub fn decode(encoding: Option<&str>, body: Bytes, limit: usize) -> Result<Bytes, Refusal> {
    let reader: Box<dyn Read> = match encoding {
        None => return Ok(body),
        Some("gzip" | "x-gzip") => Box::new(read::MultiGzDecoder::new(&body[..])),
        Some("deflate") => Box::new(read::ZlibDecoder::new(&body[..])),
        Some("zstd") => Box::new(ruzstd::decoding::StreamingDecoder::new(&body[..]).map_err(damaged)?),
        Some(_) => return Err(unsupported()),
    };
    let mut plain = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut plain).map_err(damaged)?;
    if plain.len() > limit { Err(Refusal::too_large(limit)) } else { Ok(plain.into()) }
}

/// Decodes a stream piece by piece. The provider is offered only gzip.
pub struct StreamDecoder(Option<Box<write::MultiGzDecoder<Vec<u8>>>>);

impl StreamDecoder {
    pub fn new(encoding: Option<&str>) -> Result<Self, Refusal> {
        match encoding {
            None => Ok(Self(None)),
            Some("gzip" | "x-gzip") => Ok(Self(Some(Box::new(write::MultiGzDecoder::new(Vec::new()))))),
            Some(_) => Err(unsupported()),
        }
    }

    pub fn push(&mut self, piece: Bytes) -> io::Result<Bytes> {
        let Some(decoder) = &mut self.0 else { return Ok(piece) };
        decoder.write_all(&piece)?;
        decoder.flush()?;
        Ok(std::mem::take(decoder.get_mut()).into())
    }
}
