//! As much of Valkey's wire protocol, RESP2, as the drivers need.

use std::io::{BufRead, BufReader, Read, Write};

use kubegraft_sdk::prelude::*;

/// The commands of this module get nothing deeper than a list of lists.
const MAX_DEPTH: usize = 4;

/// An answer that is no error. Numbers and nulls read as text too.
#[derive(Debug, PartialEq)]
pub enum Reply {
    Text(String),
    List(Vec<Reply>),
}

impl Reply {
    pub fn text(self) -> Result<String, CallError> {
        match self {
            Self::Text(text) => Ok(text),
            Self::List(_) => Err(failed("the answer is a list, and text was expected")),
        }
    }

    pub fn list(self) -> Result<Vec<Self>, CallError> {
        match self {
            Self::List(items) => Ok(items),
            Self::Text(_) => Err(failed("the answer is text, and a list was expected")),
        }
    }

    /// A list in which names and values take turns.
    pub fn map(self) -> Result<BTreeMap<String, String>, CallError> {
        let (mut items, mut map) = (self.list()?.into_iter(), BTreeMap::new());
        while let (Some(name), Some(value)) = (items.next(), items.next()) {
            map.insert(name.text()?, value.text()?);
        }
        Ok(map)
    }
}

pub struct Client<S>(BufReader<S>);

impl<S: Read + Write> Client<S> {
    pub fn new(stream: S) -> Self {
        Self(BufReader::new(stream))
    }

    /// Sends a command and reads its answer. Each word goes with its length, so none needs quoting.
    pub fn send(&mut self, command: &[impl AsRef<str>]) -> Result<Reply, CallError> {
        let mut request = format!("*{}\r\n", command.len());
        for word in command.iter().map(AsRef::as_ref) {
            request += &format!("${}\r\n{word}\r\n", word.len());
        }
        self.0.get_mut().write_all(request.as_bytes())?;
        self.reply(MAX_DEPTH)
    }

    fn reply(&mut self, depth: usize) -> Result<Reply, CallError> {
        let garbage = || failed("the answer is not in Valkey's protocol");
        let line = self.line()?;
        let (marker, rest) = line.split_at_checked(1).ok_or_else(garbage)?;
        match (marker, rest.parse::<u32>()) {
            ("-", _) => Err(failed(rest)),
            ("+" | ":", _) => Ok(Reply::Text(rest.into())),
            ("$" | "*", _) if rest == "-1" => Ok(Reply::Text(String::new())),
            ("$", Ok(length)) => {
                // The length is only a claim, so no room is set aside for it.
                let mut bytes = vec![];
                self.0.by_ref().take(length.into()).read_to_end(&mut bytes)?;
                self.line()?;
                Ok(Reply::Text(String::from_utf8_lossy(&bytes).into()))
            }
            ("*", Ok(length)) if depth > 0 => (0..length)
                .map(|_| self.reply(depth - 1))
                .collect::<Result<_, _>>()
                .map(Reply::List),
            _ => Err(garbage()),
        }
    }

    fn line(&mut self) -> std::io::Result<String> {
        let mut line = vec![];
        self.0.read_until(b'\n', &mut line)?;
        let line = line.strip_suffix(b"\n").ok_or(std::io::ErrorKind::UnexpectedEof)?;
        Ok(String::from_utf8_lossy(line).trim_end().into())
    }
}
