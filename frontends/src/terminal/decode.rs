//! Turns the bytes that a terminal sends into keys and reports.
//!
//! Neither rustyline nor crossterm knows both encodings of Shift-Enter or the answer about the
//! background, and each types the rest of a sequence that it does not know into the draft.

use super::input::{Input, Mouse, MouseAction};
use crate::keymap::Key;
use crate::view::theme::Shade;

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
pub(super) const PASTE_START: &[u8] = b"\x1b[200~";
pub(super) const PASTE_END: &[u8] = b"\x1b[201~";
// The bits of a sequence's modifier, which is sent plus one.
const SHIFT: u32 = 1;
const ALT: u32 = 2;
const CTRL: u32 = 4;

/// The first input in `bytes`, if it means anything, and how many bytes it takes. `None` asks for more.
pub(super) fn first(bytes: &[u8]) -> Option<(Option<Input>, usize)> {
    match bytes {
        [] | [ESC] => None,
        [ESC, b'[', rest @ ..] => {
            let end = rest.iter().position(|byte| !(0x20..0x40).contains(byte))?;
            let whole = &bytes[..end + 3];
            Some((
                control_sequence(&String::from_utf8_lossy(&rest[..end]), rest[end], whole),
                whole.len(),
            ))
        }
        [ESC, b'O', rest @ ..] => Some((control_sequence("", *rest.first()?, &bytes[..3]), 3)),
        [ESC, b']', rest @ ..] => {
            let end = rest.iter().position(|byte| [BEL, b'\\'].contains(byte))?;
            Some((background(&String::from_utf8_lossy(&rest[..end])), end + 3))
        }
        // Some terminals send Alt with an arrow so.
        [ESC, ESC, b'[', b'A'..=b'D', ..] => Some((Some(Input::key(Key::Other, &bytes[..4])), 4)),
        [ESC, ESC, ..] => Some((Some(Input::key(Key::Esc, &[ESC])), 1)),
        [ESC, rest @ ..] => {
            let (letter, length) = character(rest)?;
            let key = letter.map(|letter| match key_of(letter) {
                Key::Enter => Key::AltEnter,
                Key::Backspace => Key::Ctrl('w'),
                Key::Char(letter) => Key::Alt(letter),
                _ => Key::Other,
            });
            Some((key.map(|key| Input::key(key, &bytes[..=length])), length + 1))
        }
        _ => {
            let (letter, length) = character(bytes)?;
            Some((letter.map(|letter| Input::key(key_of(letter), &bytes[..length])), length))
        }
    }
}

/// What the start of a sequence stands for, once it is clear that no more of it will come.
pub(super) fn unfinished(bytes: &[u8]) -> (Option<Input>, usize) {
    match bytes {
        [ESC] => (Some(Input::key(Key::Esc, bytes)), 1),
        [ESC, b'O' | b']', ..] => (None, 2),
        _ => (None, bytes.len()),
    }
}

/// The first character, or `None` inside for bytes that are not UTF-8.
fn character(bytes: &[u8]) -> Option<(Option<char>, usize)> {
    let start = &bytes[..bytes.len().min(4)];
    if let Some(letter) = start.utf8_chunks().next()?.valid().chars().next() {
        return Some((Some(letter), letter.len_utf8()));
    }
    Some((None, str::from_utf8(start).err()?.error_len()?))
}

fn key_of(letter: char) -> Key {
    match letter {
        '\r' => Key::Enter,
        '\t' => Key::Tab,
        '\x1b' => Key::Esc,
        '\x7f' | '\x08' => Key::Backspace,
        '\0'..='\x1f' => Key::Ctrl(char::from(letter as u8 + 0x40).to_ascii_lowercase()),
        _ if letter.is_control() => Key::Other,
        _ => Key::Char(letter),
    }
}

fn control_sequence(parameters: &str, last: u8, whole: &[u8]) -> Option<Input> {
    let number = |text: &str| text.split(':').next()?.parse().ok();
    let numbers: Vec<u32> =
        parameters.trim_start_matches('<').split(';').filter_map(number).collect();
    let modifiers = numbers.get(1).map_or(0, |number| number.saturating_sub(1));
    let is_by_word = modifiers & (CTRL | ALT) != 0;
    let key = match (last, numbers.as_slice()) {
        (b'M' | b'm', [button, column, row]) => return mouse(*button, *column, *row, last == b'M'),
        (b'I' | b'O', []) => return Some(Input::Focus(last == b'I')),
        (b'u', [code, ..]) | (b'~', [27, _, code]) => {
            return modified(char::from_u32(*code)?, modifiers);
        }
        (b'M', []) => return Some(Input::key(Key::Enter, b"\r")),
        (b'A', _) => Key::Up,
        (b'B', _) => Key::Down,
        (b'C', _) if is_by_word => Key::CtrlRight,
        (b'C', _) => Key::Right,
        (b'D', _) if is_by_word => Key::CtrlLeft,
        (b'D', _) => Key::Left,
        (b'H', _) | (b'~', [1 | 7, ..]) => Key::Home,
        (b'F', _) | (b'~', [4 | 8, ..]) => Key::End,
        (b'Z', _) => Key::BackTab,
        (b'~', [3, ..]) => Key::Delete,
        (b'~', [5, ..]) => Key::PageUp,
        (b'~', [6, ..]) => Key::PageDown,
        (b'P'..=b'S', _) => Key::F(last - b'P' + 1),
        (b'~', [code @ 11..=14]) => Key::F(*code as u8 - 10),
        _ => return None,
    };
    Some(Input::key(key, whole))
}

/// A key that came as its code and its modifiers, with the bytes that it has in the older encoding.
fn modified(letter: char, modifiers: u32) -> Option<Input> {
    let mut bytes = Vec::new();
    let is_any_held = modifiers & (SHIFT | ALT | CTRL) != 0;
    match letter {
        '\r' if is_any_held => bytes.extend(b"\x1b\r"),
        '\t' if modifiers & SHIFT != 0 => bytes.extend(b"\x1b[Z"),
        '\x1b' => return Some(Input::key(Key::Esc, &[ESC])),
        // These codes stand for keys that have no character.
        '\u{e000}'..='\u{f8ff}' => return None,
        _ if modifiers & CTRL != 0 && letter.is_ascii_alphabetic() => {
            bytes.push(letter as u8 & 0x1f);
        }
        _ if modifiers & CTRL != 0 && !letter.is_control() => return None,
        _ if modifiers & ALT != 0 => bytes.extend(format!("\x1b{letter}").bytes()),
        _ => bytes.extend(letter.to_string().bytes()),
    }
    first(&bytes)?.0
}

fn mouse(button: u32, column: u32, row: u32, is_pressed: bool) -> Option<Input> {
    let action = match (button, is_pressed) {
        (0, true) => MouseAction::Press,
        (0, false) => MouseAction::Release,
        (32, _) => MouseAction::Drag,
        (64, _) => MouseAction::WheelUp,
        (65, _) => MouseAction::WheelDown,
        _ => return None,
    };
    let [column, row] = [column, row].map(|number| number.saturating_sub(1) as usize);
    Some(Input::Mouse(Mouse { action, column, row }))
}

/// From an answer such as `11;rgb:ffff/ffff/dddd`.
fn background(answer: &str) -> Option<Input> {
    let (_, colour) = answer.strip_prefix("11;")?.split_once(':')?;
    let mut brightness = 0;
    for (part, weight) in colour.split('/').zip([3, 6, 1]) {
        brightness += weight * part.chars().next()?.to_digit(16)?;
    }
    Some(Input::Background(if brightness >= 80 { Shade::Light } else { Shade::Dark }))
}

#[cfg(test)]
mod tests {
    use praisonai_fuzz::{babble, rounds};

    use super::*;

    #[test]
    fn each_sequence_is_read_whole_and_only_once_it_is_complete() {
        let key = |key, bytes: &str| Some(Input::key(key, bytes.as_bytes()));
        let wheel = Mouse { action: MouseAction::WheelUp, column: 4, row: 11 };
        let cases = [
            ("é", key(Key::Char('é'), "é")),
            ("\x03", key(Key::Ctrl('c'), "\x03")),
            ("\x1b[13;2u", key(Key::AltEnter, "\x1b\r")),
            ("\x1b[27;2;13~", key(Key::AltEnter, "\x1b\r")),
            ("\x1b[99;5u", key(Key::Ctrl('c'), "\x03")),
            ("\x1b[9;2u", key(Key::BackTab, "\x1b[Z")),
            ("\x1b[1;5D", key(Key::CtrlLeft, "\x1b[1;5D")),
            ("\x1bOP", key(Key::F(1), "\x1bOP")),
            ("\x1b[<64;5;12M", Some(Input::Mouse(wheel))),
            ("\x1b[O", Some(Input::Focus(false))),
            ("\x1b]11;rgb:ffff/ffff/dddd\x1b\\", Some(Input::Background(Shade::Light))),
            ("\x1b]11;rgb:1e/1e/2e\x07", Some(Input::Background(Shade::Dark))),
            ("\x1b[?62;4c", None),
        ];
        for (text, expected) in cases {
            assert_eq!(
                first(format!("{text}x").as_bytes()),
                Some((expected, text.len())),
                "{text:?}"
            );
            for length in 0..text.len() {
                assert_eq!(first(&text.as_bytes()[..length]), None, "{text:?} cut at {length}");
            }
        }
        assert_eq!(first(b"\xffa"), Some((None, 1)));
    }

    #[test]
    fn fuzz_every_byte_is_taken_once_and_nothing_waits_for_ever() {
        let pieces = "\x1b¦\x1b[¦\x1b]¦\x1bO¦\x1b[<¦11;rgb:¦ffff/¦é¦;¦:¦0¦1¦13¦99999999999¦55296¦u¦~¦M¦R¦A¦\x07¦\\¦\r";
        for mut random in rounds(10_000) {
            let mut bytes = babble(&mut random, pieces, 10).into_bytes();
            bytes.insert(random.usize(..=bytes.len()), random.u8(..));
            let mut rest = bytes.as_slice();
            while !rest.is_empty() {
                let (_, length) = first(rest).unwrap_or_else(|| unfinished(rest));
                assert!((1..=rest.len()).contains(&length), "{bytes:?}");
                rest = &rest[length..];
            }
        }
    }
}
