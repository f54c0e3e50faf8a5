//! Keys as a script writes them.

use praisonai_state::words::unknown_name;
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
const MODIFIERS: [(&str, KeyModifiers); 3] =
    [("c-", KeyModifiers::CONTROL), ("a-", KeyModifiers::ALT), ("s-", KeyModifiers::SHIFT)];

/// Reads `hi<Enter><C-q>`. `<lt>` is a `<`.
pub fn keys(mut text: &str) -> Result<Vec<KeyEvent>, String> {
    let mut keys = Vec::new();
    while let Some(letter) = text.chars().next() {
        let Some((name, rest)) = text.strip_prefix('<').and_then(|rest| rest.split_once('>'))
        else {
            keys.push(if letter == '\n' { KeyCode::Enter } else { KeyCode::Char(letter) }.into());
            text = &text[letter.len_utf8()..];
            continue;
        };
        let name = name.to_lowercase();
        let (name, modifiers) = MODIFIERS
            .iter()
            .find_map(|(lead, held)| Some((name.strip_prefix(lead)?, *held)))
            .unwrap_or((&name, KeyModifiers::NONE));
        let code = NAMES
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, code)| *code)
            .or(name.parse().ok().map(KeyCode::Char));
        let unknown =
            || unknown_name("key", name, &NAMES.iter().map(|(name, _)| *name).collect::<Vec<_>>());
        keys.push(KeyEvent::new(code.ok_or_else(unknown)?, modifiers));
        text = rest;
    }
    Ok(keys)
}
