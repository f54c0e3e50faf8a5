//! JSON-RPC messages on a pipe, each after a `Content-Length` header.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_HEADER_BYTES: u64 = 4096;

/// A message from the server. With a `method` it is a request or a notification, and otherwise
/// a response.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Incoming {
    pub(super) id: Option<Value>,
    pub(super) method: Option<String>,
    pub(super) params: Value,
    pub(super) result: Value,
    pub(super) error: Option<ResponseError>,
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub(super) struct ResponseError {
    pub(super) code: i64,
    pub(super) message: String,
}

/// A message to the server.
#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(super) enum Outgoing {
    Request { id: u64, method: &'static str, params: Value },
    Notification { method: &'static str, params: Value },
    Response { id: Value, result: Value },
}

pub(super) fn write_message(pipe: &mut impl Write, message: &Outgoing) -> io::Result<()> {
    let mut json = serde_json::to_value(message)?;
    json["jsonrpc"] = "2.0".into();
    let body = json.to_string();
    pipe.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
}

/// The next message. After an error, the place in the stream is lost.
pub(super) fn read_message(pipe: &mut impl BufRead) -> io::Result<Value> {
    let length = read_headers(pipe)?;
    if length > MAX_MESSAGE_BYTES {
        return Err(io::Error::other(format!("a message of {length} bytes is too large")));
    }
    let mut body = vec![0; length];
    pipe.read_exact(&mut body)?;
    Ok(serde_json::from_slice(&body)?)
}

/// Gives the length of the body. Lines before that header are passed over, because some servers
/// print a banner.
fn read_headers(pipe: &mut impl BufRead) -> io::Result<usize> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if pipe.take(MAX_HEADER_BYTES).read_line(&mut line)? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        if let Some((name, value)) = line.trim().split_once(':') {
            if name.eq_ignore_ascii_case("content-length") {
                length = value.trim().parse().ok();
            }
        } else if let Some(length) = length {
            return Ok(length);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_message_is_written_after_its_length_in_bytes() {
        let mut pipe = Vec::new();
        let message = Outgoing::Response { id: json!("é"), result: Value::Null };
        write_message(&mut pipe, &message).unwrap();
        assert_eq!(
            String::from_utf8(pipe).unwrap(),
            "Content-Length: 41\r\n\r\n{\"id\":\"é\",\"result\":null,\"jsonrpc\":\"2.0\"}"
        );
    }

    #[test]
    fn a_message_is_read_past_banners_and_other_headers_but_never_in_part() {
        for (stream, expected) in [
            ("Content-Length: 3\r\n\r\n[1]more", Some(json!([1]))),
            ("content-length:3\nContent-Type: x\n\n[1]", Some(json!([1]))),
            ("Starting\n\nContent-Length: 3\r\n\r\n[1]", Some(json!([1]))),
            ("Content-Length: 4\r\n\r\n[1]", None),
            ("Content-Length: 99999999999\r\n\r\n[1]", None),
            ("[1]", None),
        ] {
            assert_eq!(read_message(&mut stream.as_bytes()).ok(), expected, "{stream}");
        }
    }
}
