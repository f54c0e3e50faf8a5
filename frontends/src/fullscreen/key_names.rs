//! Parses the notation in which a simulation script writes keys.

use praisonai_state::UnknownName;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const NAMES: &[(&str, KeyCode)] = &[
    ("enter", KeyCode::Enter),
    ("esc", KeyCode::Esc),
    ("tab", KeyCode::Tab),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pageup", KeyCode::PageUp),
    ("pagedown", KeyCode::PageDown),
    ("f1", KeyCode::F(1)),
    ("f2", KeyCode::F(2)),
    ("f3", KeyCode::F(3)),
    ("f4", KeyCode::F(4)),
    ("lt", KeyCode::Char('<')),
];
const MODIFIER_PREFIXES: [(&str, KeyModifiers); 3] =
    [("c-", KeyModifiers::CONTROL), ("a-", KeyModifiers::ALT), ("s-", KeyModifiers::SHIFT)];

/// Parses text such as `hi<Enter><C-q>` into key presses. `<lt>` stands for `<`.
pub fn keys(mut text: &str) -> Result<Vec<KeyEvent>, UnknownName> {
    let mut keys = Vec::new();
    while let Some(letter) = text.chars().next() {
        text = &text[letter.len_utf8()..];
        if letter == '<'
            && let Some((name, rest)) = text.split_once('>')
        {
            keys.push(named_key(&name.to_lowercase())?);
            text = rest;
        } else if letter == '\n' {
            keys.push(KeyCode::Enter.into());
        } else {
            keys.push(KeyCode::Char(letter).into());
        }
    }
    Ok(keys)
}

/// Parses what stands between `<` and `>`.
fn named_key(name: &str) -> Result<KeyEvent, UnknownName> {
    for (prefix, modifiers) in MODIFIER_PREFIXES {
        if let Some(name) = name.strip_prefix(prefix) {
            return Ok(KeyEvent::new(key_code(name)?, modifiers));
        }
    }
    Ok(key_code(name)?.into())
}

fn key_code(name: &str) -> Result<KeyCode, UnknownName> {
    if let Some((_, code)) = NAMES.iter().find(|(known, _)| *known == name) {
        return Ok(*code);
    }
    match name.parse() {
        Ok(letter) => Ok(KeyCode::Char(letter)),
        Err(_) => Err(UnknownName::new("key", name, NAMES.iter().map(|(known, _)| *known))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fullscreen::events::translate;
    use crate::keymap::Key;

    #[test]
    fn names_in_angle_brackets_are_keys_and_the_rest_is_text() {
        let cases = [
            ("é\n", vec![Key::Char('é'), Key::Enter]),
            ("<ENTER><a-enter><S-Enter>", vec![Key::Enter, Key::AltEnter, Key::AltEnter]),
            ("<C-q><C-Left><F2>", vec![Key::Ctrl('q'), Key::CtrlLeft, Key::F(2)]),
            ("<lt>a<", vec![Key::Char('<'), Key::Char('a'), Key::Char('<')]),
        ];
        for (text, expected) in cases {
            let parsed: Vec<_> = keys(text).unwrap().into_iter().map(translate).collect();
            assert_eq!(parsed, expected, "{text}");
        }
        assert_eq!(keys("<C-Entr>").unwrap_err().typed, "entr");
    }
}
