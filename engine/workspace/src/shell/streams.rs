//! The pipes or the terminal between the engine and a command.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::pty::{Winsize, openpty};
use nix::sys::termios::{LocalFlags, tcgetattr};

use super::output::{COLUMNS, Console, ROWS, Streams};
use crate::platform::{self, ProcessGroup};

const CONTROL_C: char = '\x03';
const CONTROL_D: char = '\x04';

/// The engine's ends.
pub(super) struct OurEnds {
    /// `None` once every writer has closed it.
    output: Option<File>,
    input: Option<File>,
    keyboard: Keyboard,
    /// What the command has not had room for yet.
    unwritten: Vec<u8>,
    /// Whether the input is to be closed once that is written.
    is_closing: bool,
}

/// How typed text gets to the command.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keyboard {
    Pipe,
    Terminal,
    /// As lines of JSON, for a process that types them in its turn.
    Relay,
}

/// The command's ends.
pub(super) struct TheirEnds {
    input: Option<OwnedFd>,
    output: OwnedFd,
    /// The terminal's device, if there is one.
    pub(super) terminal: Option<PathBuf>,
}

pub(super) fn open(streams: Streams) -> io::Result<(OurEnds, TheirEnds)> {
    if streams == Streams::Terminal {
        let size = Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
        let pair = openpty(&size, None)?;
        // Unlike the pair itself, its copies are not inherited by other programs.
        let ours = OurEnds::new(
            pair.master.try_clone()?,
            Some(pair.master.try_clone()?),
            Keyboard::Terminal,
        )?;
        let terminal = Some(nix::unistd::ttyname(&pair.slave)?);
        let (input, output) = (Some(pair.slave.try_clone()?), pair.slave.try_clone()?);
        return Ok((ours, TheirEnds { input, output, terminal }));
    }
    let (reader, writer) = io::pipe()?;
    let mut theirs = TheirEnds { input: None, output: writer.into(), terminal: None };
    let mut input = None;
    if streams == Streams::Pipes {
        let (reader, writer) = io::pipe()?;
        theirs.input = Some(reader.into());
        input = Some(writer.into());
    }
    Ok((OurEnds::new(reader.into(), input, Keyboard::Pipe)?, theirs))
}

impl TheirEnds {
    pub(super) fn attach(self, command: &mut Command) -> io::Result<()> {
        command.stdin(self.input.map_or_else(Stdio::null, Stdio::from));
        command.stdout(self.output.try_clone()?).stderr(self.output);
        Ok(())
    }
}

impl OurEnds {
    fn new(output: OwnedFd, input: Option<OwnedFd>, keyboard: Keyboard) -> io::Result<Self> {
        if let Some(input) = &input {
            // A command that does not read must not hold up its own output.
            fcntl(input, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        let (output, input) = (Some(output.into()), input.map(File::from));
        Ok(Self { output, input, keyboard, unwritten: Vec::new(), is_closing: false })
    }

    /// For pipes to a process that relays input, and that is first sent `greeting`.
    pub(super) fn relaying(self, greeting: Vec<u8>) -> Self {
        Self { keyboard: Keyboard::Relay, unwritten: greeting, ..self }
    }

    /// Whether more output can come.
    pub(super) fn is_open(&self) -> bool {
        self.output.is_some()
    }

    /// Hands on what output there is, and waits only so long if there is none.
    pub(super) fn read(&mut self, console: &Console, milliseconds: u8) -> io::Result<()> {
        let Some(output) = &mut self.output else { return Ok(()) };
        if !platform::wait_until_readable(output.as_fd(), milliseconds) {
            return Ok(());
        }
        let mut buffer = [0; 1 << 16];
        match output.read(&mut buffer) {
            Ok(0) => self.output = None,
            Ok(count) => console.push(&buffer[..count]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            // This is how a terminal says that the last program has left it.
            Err(_) if self.keyboard == Keyboard::Terminal => self.output = None,
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Hands what has been typed to the command, which leads `group`.
    pub(super) fn write(&mut self, console: &Console, group: ProcessGroup) {
        if self.input.is_none() && !console.takes_input() {
            return;
        }
        let (typed, answers) = console.take_input();
        self.unwritten.extend(answers.bytes());
        for text in typed {
            self.add_keys(text, group);
        }
        let Some(input) = &mut self.input else { return };
        if !self.unwritten.is_empty() {
            match input.write(&self.unwritten) {
                Ok(count) => drop(self.unwritten.drain(..count)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // The command has closed its input.
                Err(_) => self.unwritten.clear(),
            }
        }
        if self.is_closing && self.unwritten.is_empty() {
            self.input = None;
        }
    }

    fn add_keys(&mut self, mut text: String, group: ProcessGroup) {
        if self.keyboard == Keyboard::Relay {
            return self.unwritten.extend(format!("{}\n", serde_json::Value::from(text)).bytes());
        }
        // A program that reads whole lines would see nothing of one that is left open.
        if !text.ends_with(char::is_control) && self.reads_lines() {
            text.push('\n');
        }
        if self.keyboard == Keyboard::Terminal {
            return self.unwritten.extend(text.replace("\r\n", "\n").replace('\n', "\r").bytes());
        }
        // A pipe has no terminal to act on these two keys.
        if text.contains(CONTROL_C) {
            group.interrupt();
        }
        self.is_closing |= text.contains(CONTROL_D);
        self.unwritten.extend(text.replace([CONTROL_C, CONTROL_D], "").bytes());
    }

    fn reads_lines(&self) -> bool {
        let settings = self.input.as_ref().and_then(|input| tcgetattr(input).ok());
        settings.is_none_or(|settings| settings.local_flags.contains(LocalFlags::ICANON))
    }
}
