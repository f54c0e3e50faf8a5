//! Reads crossterm's events, and translates its keys for the keymap.

use std::io;
use std::time::Duration;

use crossbeam_channel::Sender;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

use crate::keymap::Key;

pub(super) fn translate(event: KeyEvent) -> Key {
    let has_control = event.modifiers.contains(KeyModifiers::CONTROL);
    let has_alt_or_shift = event.modifiers.intersects(KeyModifiers::ALT | KeyModifiers::SHIFT);
    match event.code {
        KeyCode::Char(letter) if has_control => Key::Ctrl(letter.to_ascii_lowercase()),
        // Alt is ignored, because a letter typed straight after Esc arrives as Alt and the letter.
        KeyCode::Char(letter) => Key::Char(letter),
        KeyCode::Enter if has_alt_or_shift => Key::AltEnter,
        KeyCode::Enter => Key::Enter,
        KeyCode::Tab => Key::Tab,
        KeyCode::BackTab => Key::BackTab,
        KeyCode::Esc => Key::Esc,
        KeyCode::Backspace => Key::Backspace,
        KeyCode::Delete => Key::Delete,
        KeyCode::Up => Key::Up,
        KeyCode::Down => Key::Down,
        KeyCode::Left if has_control => Key::CtrlLeft,
        KeyCode::Left => Key::Left,
        KeyCode::Right => Key::Right,
        KeyCode::Home => Key::Home,
        KeyCode::End => Key::End,
        KeyCode::PageUp => Key::PageUp,
        KeyCode::PageDown => Key::PageDown,
        KeyCode::F(number) => Key::F(number),
        _ => Key::Other,
    }
}

/// Sends on the terminal's events until it cannot be read or nobody is listening.
pub(super) fn forward(events: &Sender<Event>) {
    loop {
        let batch = match read_batch() {
            Ok(batch) => batch,
            Err(error) => {
                tracing::debug!(%error, "cannot read the terminal");
                return;
            }
        };
        for event in recognise_paste(batch) {
            if events.send(event).is_err() {
                return;
            }
        }
    }
}

/// Waits for an event, and returns it with all those that arrived at the same time.
fn read_batch() -> io::Result<Vec<Event>> {
    let mut batch = vec![event::read()?];
    while event::poll(Duration::ZERO)? {
        batch.push(event::read()?);
    }
    Ok(batch)
}

/// Text that arrives all at once with a line break inside it is a paste, even if the terminal did
/// not mark it as one.
fn recognise_paste(mut batch: Vec<Event>) -> Vec<Event> {
    // A CRLF arrives as Enter and Ctrl-J, but is one line break.
    batch.dedup_by(|next, previous| {
        key_of(previous) == Some(Key::Enter) && key_of(next) == Some(Key::Ctrl('j'))
    });
    let text: Option<String> = batch.iter().map(pasted_char).collect();
    match text {
        Some(text) if text.trim_end().contains('\n') => vec![Event::Paste(text)],
        _ => batch,
    }
}

fn key_of(event: &Event) -> Option<Key> {
    event.as_key_event().map(translate)
}

fn pasted_char(event: &Event) -> Option<char> {
    let key = event.as_key_event()?;
    if key.modifiers.contains(KeyModifiers::ALT) {
        return None;
    }
    translate(key).as_pasted_char()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fullscreen::keys;

    fn batch(names: &str) -> Vec<Event> {
        keys(names).unwrap().into_iter().map(Event::Key).collect()
    }

    #[test]
    fn only_text_with_a_line_break_inside_it_is_a_paste() {
        let paste = |text: &str| vec![Event::Paste(text.to_owned())];
        let cases = [
            ("a<Enter>b", paste("a\nb")),
            ("a<Enter><C-j><Tab>b<Enter>", paste("a\n\tb\n")),
            ("a<Enter><C-j><Enter><C-j>b", paste("a\n\nb")),
            ("ab<Enter>", batch("ab<Enter>")),
            ("ab<Enter><C-j>", batch("ab<Enter>")),
            ("a<Enter><Up>b", batch("a<Enter><Up>b")),
            ("a<A-Enter>b", batch("a<A-Enter>b")),
        ];
        for (names, expected) in cases {
            assert_eq!(recognise_paste(batch(names)), expected, "{names}");
        }
    }
}
