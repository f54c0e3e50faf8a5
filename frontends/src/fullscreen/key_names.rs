//! Parses the notation in which a simulation script writes keys.

use praisonai_state::UnknownName;

use crate::keymap::Key;

const NAMES: &[(&str, Key)] = &[
    ("enter", Key::Enter),
    ("esc", Key::Esc),
    ("tab", Key::Tab),
    ("backspace", Key::Backspace),
    ("delete", Key::Delete),
    ("up", Key::Up),
    ("down", Key::Down),
    ("left", Key::Left),
    ("right", Key::Right),
    ("home", Key::Home),
    ("end", Key::End),
    ("pageup", Key::PageUp),
    ("pagedown", Key::PageDown),
    ("f1", Key::F(1)),
    ("f2", Key::F(2)),
    ("f3", Key::F(3)),
    ("f4", Key::F(4)),
    ("lt", Key::Char('<')),
];

/// Parses text such as `hi<Enter><C-q>` into key presses. `<lt>` stands for `<`.
pub fn keys(mut text: &str) -> Result<Vec<Key>, UnknownName> {
    let mut keys = Vec::new();
    while let Some(letter) = text.chars().next() {
        text = &text[letter.len_utf8()..];
        if letter == '<'
            && let Some((name, rest)) = text.split_once('>')
        {
            keys.push(named_key(&name.to_lowercase())?);
            text = rest;
        } else if letter == '\n' {
            keys.push(Key::Enter);
        } else {
            keys.push(Key::Char(letter));
        }
    }
    Ok(keys)
}

/// Parses what stands between `<` and `>`.
fn named_key(name: &str) -> Result<Key, UnknownName> {
    let Some((modifier @ ("c-" | "a-" | "s-"), name)) = name.split_at_checked(2) else {
        return key_code(name);
    };
    Ok(match (modifier, key_code(name)?) {
        ("c-", Key::Char(letter)) => Key::Ctrl(letter),
        ("a-", Key::Char(letter)) => Key::Alt(letter),
        ("c-", Key::Left) => Key::CtrlLeft,
        ("c-", Key::Right) => Key::CtrlRight,
        ("a-" | "s-", Key::Enter) => Key::AltEnter,
        ("s-", Key::Tab) => Key::BackTab,
        (_, key) => key,
    })
}

fn key_code(name: &str) -> Result<Key, UnknownName> {
    if let Some((_, code)) = NAMES.iter().find(|(known, _)| *known == name) {
        return Ok(*code);
    }
    match name.parse() {
        Ok(letter) => Ok(Key::Char(letter)),
        Err(_) => Err(UnknownName::new("key", name, NAMES.iter().map(|(known, _)| *known))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_in_angle_brackets_are_keys_and_the_rest_is_text() {
        let cases = [
            ("é\n", vec![Key::Char('é'), Key::Enter]),
            ("<ENTER><a-enter><S-Enter>", vec![Key::Enter, Key::AltEnter, Key::AltEnter]),
            (
                "<C-q><C-Left><F2><S-Tab>",
                vec![Key::Ctrl('q'), Key::CtrlLeft, Key::F(2), Key::BackTab],
            ),
            ("<lt>a<", vec![Key::Char('<'), Key::Char('a'), Key::Char('<')]),
        ];
        for (text, expected) in cases {
            assert_eq!(keys(text).unwrap(), expected, "{text}");
        }
        assert_eq!(keys("<C-Entr>").unwrap_err().typed, "entr");
    }
}
