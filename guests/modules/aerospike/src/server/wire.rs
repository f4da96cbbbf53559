//! The two protocols of a server's service port: info, which is text, and admin, which has fields.

use std::io::{Read, Write};

use kubegraft_sdk::prelude::*;

const VERSION: u8 = 2;
const INFO: u8 = 1;
const ADMIN: u8 = 2;
const HEADER_BYTES: usize = 16;
const MOST_BYTES: u64 = 8 << 20;
const END_OF_QUERY: u8 = 50;

/// The fields of an admin message, by their ids.
pub type Fields = BTreeMap<u8, Vec<u8>>;

pub struct Wire<S>(pub S);

impl<S: Read + Write> Wire<S> {
    fn send(&mut self, kind: u8, body: &[u8]) -> Result<(), CallError> {
        let mut frame = (body.len() as u64).to_be_bytes().to_vec();
        (frame[0], frame[1]) = (VERSION, kind);
        frame.extend(body);
        Ok(self.0.write_all(&frame)?)
    }

    fn receive(&mut self, kind: u8) -> Result<Vec<u8>, CallError> {
        let mut header = [0; 8];
        self.0.read_exact(&mut header)?;
        let length = u64::from_be_bytes(header) & 0xffff_ffff_ffff;
        if header[..2] != [VERSION, kind] || length > MOST_BYTES {
            return Err(failed("the answer is not in Aerospike's protocol"));
        }
        let mut body = vec![0; length as usize];
        self.0.read_exact(&mut body)?;
        Ok(body)
    }

    /// The answer to one info command, which may be an error's text.
    pub fn try_info(&mut self, command: &str) -> Result<String, CallError> {
        if command.contains(['\n', '\t']) {
            return Err(failed(format!("{command:?} cannot be sent as one command")));
        }
        self.send(INFO, format!("{command}\n").as_bytes())?;
        let answer = String::from_utf8_lossy(&self.receive(INFO)?).into_owned();
        match answer.strip_prefix(command).and_then(|rest| rest.strip_prefix('\t')) {
            Some(value) => Ok(value.trim_end_matches('\n').into()),
            None => Err(unknown(command, &answer)),
        }
    }

    pub fn info(&mut self, command: &str) -> Result<String, CallError> {
        let answer = self.try_info(command)?;
        if is_error(&answer) { Err(unknown(command, &answer)) } else { Ok(answer) }
    }

    /// Sends an info command that changes something.
    pub fn order(&mut self, command: &str) -> Result<(), CallError> {
        let answer = self.try_info(command)?;
        if answer.eq_ignore_ascii_case("ok") { Ok(()) } else { Err(unknown(command, &answer)) }
    }

    fn send_admin(&mut self, command: u8, fields: &[(u8, &[u8])]) -> Result<(), CallError> {
        let mut body = vec![0; HEADER_BYTES];
        (body[2], body[3]) = (command, fields.len() as u8);
        for (id, data) in fields {
            body.extend((data.len() as u32 + 1).to_be_bytes());
            body.push(*id);
            body.extend(*data);
        }
        self.send(ADMIN, &body)
    }

    /// The result code of an admin command.
    pub fn try_admin(&mut self, command: u8, fields: &[(u8, &[u8])]) -> Result<u8, CallError> {
        self.send_admin(command, fields)?;
        Ok(record(&mut &self.receive(ADMIN)?[..])?.0)
    }

    pub fn admin(&mut self, command: u8, fields: &[(u8, &[u8])]) -> Result<(), CallError> {
        match self.try_admin(command, fields)? {
            0 => Ok(()),
            code => Err(refusal(code)),
        }
    }

    /// The records of an admin command that lists something.
    pub fn list(&mut self, command: u8) -> Result<Vec<Fields>, CallError> {
        self.send_admin(command, &[])?;
        let mut records = vec![];
        loop {
            let frame = self.receive(ADMIN)?;
            let mut rest = &frame[..];
            while !rest.is_empty() {
                match record(&mut rest)? {
                    (0, fields) => records.push(fields),
                    (END_OF_QUERY, _) => return Ok(records),
                    (code, _) => return Err(refusal(code)),
                }
            }
        }
    }
}

/// Takes one record off the front, and gives its result code and fields.
fn record(rest: &mut &[u8]) -> Result<(u8, Fields), CallError> {
    let header = take(rest, HEADER_BYTES)?;
    let mut fields = Fields::new();
    for _ in 0..header[3] {
        let length = number(take(rest, 4)?)? as usize;
        let mut field = take(rest, length)?;
        fields.insert(take(&mut field, 1)?[0], field.to_vec());
    }
    Ok((header[1], fields))
}

pub fn take<'a>(rest: &mut &'a [u8], count: usize) -> Result<&'a [u8], CallError> {
    rest.split_off(..count).ok_or_else(|| failed("the server's answer is cut short"))
}

pub fn number(bytes: &[u8]) -> Result<u32, CallError> {
    Ok(u32::from_be_bytes(bytes.try_into().map_err(|_| failed("a number has the wrong size"))?))
}

pub fn is_error(answer: &str) -> bool {
    answer.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("error"))
}

pub fn unknown(command: &str, answer: &str) -> CallError {
    let answer: String = answer.trim().chars().take(120).collect();
    failed(format!("the server answered {command} with {answer:?}"))
}

pub fn refusal(code: u8) -> CallError {
    let meaning = match code {
        51 => "this edition has no security",
        52 => "security is off",
        60 => "there is no such user",
        62 | 65 => "the password is not accepted",
        70 => "there is no such role",
        72 => "a privilege is not valid",
        73 => "a whitelist is not valid",
        74 => "quotas need aerospikeConfig.security.enable-quotas",
        80 => "the login has ended",
        81 => "admin lacks a role that this needs",
        82 => "a whitelist shuts this address out",
        _ => "the driver does not know this result",
    };
    failed(format!("the server refused with result {code}: {meaning}"))
}
