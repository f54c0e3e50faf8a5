//! A client of the JSON protocol.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};

use serde_json::{Value, json};

use super::Sandbox;

/// The binary with `--jsonl`, driven one command at a time.
pub struct Client {
    child: Child,
    events: std::io::Lines<BufReader<ChildStdout>>,
}

impl Client {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::with_flags(sandbox, &[])
    }

    pub fn with_flags(sandbox: &Sandbox, flags: &[&str]) -> Self {
        Self::of(sandbox, &[&["--jsonl"], flags].concat())
    }

    /// Any command that speaks in lines of JSON.
    pub fn of(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut child = sandbox.command(arguments).spawn().unwrap();
        let events = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, events }
    }

    pub fn send(&mut self, command: impl std::fmt::Display) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{command}").unwrap();
    }

    pub fn input(&mut self, text: &str) {
        self.send(json!({"command": "input", "text": text}));
    }

    /// The next event that is `wanted`.
    pub fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let mut events =
            self.events.by_ref().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
        events.find(wanted).unwrap()
    }

    pub fn next(&mut self, event_type: &str) -> Value {
        self.until(|event| event["event_type"] == event_type)
    }

    pub fn line(&mut self) -> Value {
        self.until(|_| true)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn finish(mut self) {
        drop(self.child.stdin.take());
        self.events.for_each(drop);
        self.child.wait().unwrap();
    }
}
