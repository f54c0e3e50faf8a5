//! Makes text from a model, a tool or a file safe to print on a terminal.
//!
//! The filter replaces single characters and keeps no state. An escape sequence that is split
//! across two chunks therefore cannot get through, and an unfinished one cannot hide later text.

use std::borrow::Cow;

/// The start of Unicode's Control Pictures, which has a symbol for each ASCII control character.
const CONTROL_PICTURES: u32 = 0x2400;

/// Whether `c` could control the terminal, or reorder the text around it.
fn is_dangerous(c: char) -> bool {
    let is_control = c.is_control() && c != '\n' && c != '\t';
    let is_bidi_override = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    is_control || is_bidi_override
}

/// The symbol that stands for a dangerous character.
fn symbol_for(c: char) -> char {
    match c {
        '\0'..='\x1f' => {
            char::from_u32(CONTROL_PICTURES + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER)
        }
        '\x7f' => '␡',
        _ => char::REPLACEMENT_CHARACTER,
    }
}

/// `text` with a symbol, such as `␛`, in place of each control character but newline and tab.
///
/// Unlike [`printable`] it drops nothing, so it suits text that the user is asked to approve.
pub(crate) fn exact(text: &str) -> Cow<'_, str> {
    if !text.contains(is_dangerous) {
        return text.into();
    }
    text.chars().map(|c| if is_dangerous(c) { symbol_for(c) } else { c }).collect()
}

/// `text` made safe to print. Carriage returns are dropped, as they mostly come from line endings.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains('\r') {
        return exact(text);
    }
    exact(&text.replace('\r', "")).into_owned().into()
}

/// JSON that means the same and is safe to print. Serialisers escape only the ASCII controls.
pub fn json(json: &str) -> Cow<'_, str> {
    if !json.contains(is_dangerous) {
        return json.into();
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_dangerous(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_symbols_and_other_text_is_untouched() {
        let cases = [
            ("a\tb\n日本 👩‍👩‍👧", "a\tb\n日本 👩‍👩‍👧"),
            ("\x1b[2J", "␛[2J"),
            ("\0\x07\x08\x7f", "␀␇␈␡"),
            ("\u{9b}1m", "\u{fffd}1m"),
            ("a\u{202e}b\u{2066}", "a\u{fffd}b\u{fffd}"),
        ];
        for (text, expected) in cases {
            assert_eq!(printable(text), expected);
            assert_eq!(exact(text), expected);
        }
    }

    #[test]
    fn a_carriage_return_is_dropped_from_output_but_shown_in_exact_text() {
        assert_eq!(printable("a\r\nb\r"), "a\nb");
        assert_eq!(exact("a\r\nb\r"), "a␍\nb␍");
    }

    #[test]
    fn json_keeps_its_meaning_through_escapes() {
        let cases = [
            ("{\n\t\"a\": \"é\"}", "{\n\t\"a\": \"é\"}"),
            ("\"\x7f\u{9b}\u{202e}\"", r#""\u007f\u009b\u202e""#),
        ];
        for (text, expected) in cases {
            assert_eq!(json(text), expected);
        }
    }
}
