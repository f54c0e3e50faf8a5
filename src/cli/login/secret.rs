//! Reads a key from the terminal without showing it, or from a pipe.

use std::io::{self, IsTerminal, Read, Write};

use nix::sys::termios::{self, LocalFlags, SetArg, SpecialCharacterIndices};

/// No key is longer, and a file that is piped in by mistake must not be read to its end.
const LONGEST: u64 = 16 << 10;
const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;
const CTRL_U: u8 = 21;
const BACKSPACES: [u8; 2] = [8, 127];

/// `None` if it is blank.
pub(super) fn read(prompt: &str) -> anyhow::Result<Option<String>> {
    let mut bytes = Vec::new();
    if io::stdin().is_terminal() {
        bytes = read_unseen(prompt)?;
    } else {
        io::stdin().take(LONGEST + 1).read_to_end(&mut bytes)?;
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let key = text.trim();
    anyhow::ensure!(
        bytes.len() as u64 <= LONGEST && key.chars().all(|c| c.is_ascii_graphic()),
        "That is no key: a key is one word. Nothing is saved."
    );
    Ok(if key.is_empty() { None } else { Some(key.to_owned()) })
}

/// The keys are read one by one. So Ctrl-C cannot leave the terminal without its echo, and a key may be
/// longer than a terminal's line.
fn read_unseen(prompt: &str) -> io::Result<Vec<u8>> {
    let usual = termios::tcgetattr(io::stdin())?;
    let mut unseen = usual.clone();
    unseen.local_flags.remove(LocalFlags::ECHO | LocalFlags::ICANON | LocalFlags::ISIG);
    unseen.control_chars[SpecialCharacterIndices::VMIN as usize] = 1;
    termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &unseen)?;
    let typed = write!(io::stderr(), "{prompt}").and_then(|()| read_line());
    termios::tcsetattr(io::stdin(), SetArg::TCSAFLUSH, &usual)?;
    writeln!(io::stderr())?;
    typed
}

fn read_line() -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    for byte in io::stdin().lock().bytes() {
        match byte? {
            b'\n' | b'\r' | CTRL_D => break,
            CTRL_C => {
                return Err(io::Error::new(
                    io::ErrorKind::Interrupted,
                    "Cancelled. Nothing is saved.",
                ));
            }
            CTRL_U => line.clear(),
            byte if BACKSPACES.contains(&byte) => drop(line.pop()),
            byte => line.push(byte),
        }
    }
    Ok(line)
}
