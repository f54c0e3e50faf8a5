//! The binary on a pty, seen through a terminal emulator.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{Sandbox, binary, eventually, happens};

pub struct Terminal {
    master: Box<dyn MasterPty>,
    child: Box<dyn Child>,
    input: Box<dyn Write + Send>,
    emulator: Arc<Mutex<vt100::Parser>>,
    raw: Arc<Mutex<Vec<u8>>>,
}

fn size(rows: u16, cols: u16) -> PtySize {
    PtySize { rows, cols, pixel_width: 0, pixel_height: 0 }
}

impl Terminal {
    /// Returns once the prompt is up.
    pub fn repl(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        Self::open(sandbox, arguments, 40, 100).ready()
    }

    /// A replayed message has a prompt too, so the terminal's mode tells when keys are taken.
    pub fn ready(self) -> Self {
        self.await_bytes("\x1b[?2004h");
        self.see("❯");
        self
    }

    pub fn open(sandbox: &Sandbox, arguments: &[&str], rows: u16, columns: u16) -> Self {
        Self::of(&binary(), sandbox, arguments, rows, columns)
    }

    pub fn of(
        program: &Path,
        sandbox: &Sandbox,
        arguments: &[&str],
        rows: u16,
        columns: u16,
    ) -> Self {
        let pair = native_pty_system().openpty(size(rows, columns)).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.env_clear();
        command.cwd(&sandbox.work);
        sandbox.env.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let terminal = Self {
            input: pair.master.take_writer().unwrap(),
            master: pair.master,
            child,
            emulator: Arc::new(Mutex::new(vt100::Parser::new(
                rows.try_into().unwrap(),
                columns.try_into().unwrap(),
                0,
            ))),
            raw: Arc::default(),
        };
        let mut output = terminal.master.try_clone_reader().unwrap();
        let (emulator, raw) = (terminal.emulator.clone(), terminal.raw.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                raw.lock().unwrap().extend_from_slice(&buffer[..count]);
                emulator.lock().unwrap().process(&buffer[..count]);
            }
        });
        terminal
    }

    pub fn keys(&mut self, keys: &str) {
        self.input.write_all(keys.as_bytes()).unwrap();
    }

    pub fn enter(&mut self, line: &str) {
        self.keys(&format!("{line}\r"));
        // Text that followed at once would make it a paste.
        std::thread::sleep(Duration::from_millis(60));
    }

    /// Reads the question, as a person would, and then answers it.
    pub fn answer(&mut self, line: &str) {
        self.see("then Enter");
        std::thread::sleep(Duration::from_millis(500));
        self.enter(line);
    }

    pub fn screen(&self) -> String {
        let emulator = self.emulator.lock().unwrap();
        let rows: Vec<_> =
            emulator.screen().rows(0, u16::MAX).map(|row| row.trim_end().to_owned()).collect();
        rows.join("\n").trim_end().to_owned()
    }

    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.raw.lock().unwrap()).into_owned()
    }

    #[track_caller]
    pub fn until(&self, what: &str, condition: impl Fn(&str) -> bool) {
        assert!(happens(|| condition(&self.screen())), "never saw {what:?} on:\n{}", self.screen());
    }

    #[track_caller]
    pub fn see(&self, text: &str) {
        self.until(text, |screen| screen.contains(text));
    }

    /// Waits for the last row, where the draft is.
    #[track_caller]
    pub fn see_draft(&self, row: &str) {
        self.until(row, |screen| screen.lines().last() == Some(row));
    }

    /// Waits for this text, and for the turn to end.
    #[track_caller]
    pub fn see_finished(&self, text: &str) {
        self.until(text, |screen| screen.contains(text) && !screen.contains("to interrupt"));
    }

    /// Returns as soon as the program has written this.
    pub fn await_bytes(&self, text: &str) {
        let (began, mut from) = (std::time::Instant::now(), 0);
        loop {
            let raw = self.raw.lock().unwrap();
            if raw[from..].windows(text.len()).any(|bytes| bytes == text.as_bytes()) {
                return;
            }
            from = raw.len().saturating_sub(text.len());
            drop(raw);
            assert!(began.elapsed().as_secs() < 30, "never saw {text:?}");
            std::thread::sleep(Duration::from_micros(100));
        }
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        self.emulator
            .lock()
            .unwrap()
            .screen_mut()
            .set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        self.master.resize(size(rows, columns)).unwrap();
    }

    /// The screen once it shows `text` and has come to rest, less what differs from run to run.
    pub fn picture(&self, text: &str) -> String {
        self.see(text);
        std::thread::sleep(Duration::from_millis(150));
        let varying = [
            (r"[\d,]+ tokens|\d+% context", "CONTEXT"),
            (r"/\S*tmp\S*( · /help)?", "DIR"),
            (r"\b[0-9a-f]{8}\b", "ID------"),
            (r"\b\d+(\.\d)?s\b", "0s"),
            // A command shows its time only on a machine that is slow.
            (r"(?m)^([✓✗] Ran .*?) · 0s", "$1"),
            (r"[⠀-⣿]", "⠿"),
        ];
        varying.iter().fold(self.screen(), |screen, (pattern, name)| {
            regex::Regex::new(pattern).unwrap().replace_all(&screen, *name).into_owned()
        })
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn exit_code(&mut self) -> u32 {
        eventually("the program's end", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().exit_code()
    }

    /// Whether line editing, echo and ordinary pasting are back.
    pub fn is_restored(&self) -> bool {
        let flags = format!("{:?}", self.master.get_termios().unwrap().local_flags);
        flags.contains("ICANON")
            && happens(|| !self.emulator.lock().unwrap().screen().bracketed_paste())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            super::signal(self.pid(), nix::sys::signal::SIGKILL);
            self.child.wait().unwrap();
        }
    }
}
