//! The dialog for a question that comes before there is an engine, such as whether to trust a project.

use std::io;

use nix::sys::termios::{FlushArg, tcflush};
use praisonai_state::Answer;

use crate::controls::{Dialog, Response};
use crate::keymap::Key;
use crate::repl::LiveRegion;
use crate::terminal::input::{Input, Reader};
use crate::terminal::{self, HIDE_CURSOR, Mode, RestoreGuard};
use crate::view::approval::REACTION_TIME;
use crate::view::line::{Line, Tone};
use crate::view::question::Sheet;
use crate::{Theme, now};

/// Asks the person at the terminal for a yes. `details` is shown whole, and `answers` are the words for
/// the yes and the no. What was typed before the question could be read is no answer to it.
pub fn confirm(title: &str, details: &str, answers: [&str; 2], theme: Theme) -> io::Result<bool> {
    let guard = RestoreGuard::new(vec![Mode::MARKED_PASTES])?;
    let mut reader = Reader::new(guard.keyboard.clone())?;
    let mut sheet = Sheet::yes_or_no(title, Vec::new(), answers);
    let mut finished = std::mem::take(&mut sheet.title);
    finished.extend(Line::many(Tone::Plain, details));
    let mut dialog = Dialog::new(sheet, now());
    let mut region = LiveRegion::default();
    let rows_of = |dialog: &Dialog| {
        let size = terminal::size();
        dialog.rows(true, size.columns, size.rows)
    };
    let mut draw = |rows: Vec<Line>| {
        let columns = terminal::size().columns;
        let frame = region.frame(&std::mem::take(&mut finished), rows, columns, theme.into());
        terminal::write(&format!("{HIDE_CURSOR}{}", frame.unwrap_or_default()))
    };
    draw(rows_of(&dialog))?;
    std::thread::sleep(REACTION_TIME);
    tcflush(&guard.keyboard, FlushArg::TCIFLUSH)?;
    loop {
        for input in reader.read()? {
            let response = match input {
                Input::Key(Key::Ctrl('c'), _) => return Err(io::Error::other("Interrupted.")),
                Input::Key(Key::Ctrl('d'), _) => return Ok(false),
                Input::Key(key, _) => dialog.press(key, false, now()),
                _ => continue,
            };
            if let Response::Answer(answer) = response {
                let is_yes = answer == Answer::Once;
                draw(vec![Line::new(Tone::Strong, answers[usize::from(!is_yes)])])?;
                return Ok(is_yes);
            }
        }
        draw(rows_of(&dialog))?;
    }
}
