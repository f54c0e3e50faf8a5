//! The filter between foreign text and the terminal.
//!
//! It replaces single characters and keeps no state, so a sequence that is split across two
//! chunks cannot get through, and an unfinished one cannot hide the text after it.

use std::borrow::Cow;

/// Control characters, and those that reorder the text around them.
fn is_dangerous(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with a visible mark, such as `␛`, in place of each control character but newline and tab.
pub(crate) fn exact(text: &str) -> Cow<'_, str> {
    if !text.contains(is_dangerous) {
        return text.into();
    }
    let mark = |c: char| match c {
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)),
        '\x7f' => Some('␡'),
        _ => None,
    };
    text.chars().map(|c| if is_dangerous(c) { mark(c).unwrap_or('\u{fffd}') } else { c }).collect()
}

/// `text` made safe to print. Carriage returns are dropped, as they mostly come from line endings.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        exact(&text.replace('\r', "")).into_owned().into()
    } else {
        exact(text)
    }
}

/// JSON that means the same and is safe to print. Serialisers escape only the lowest controls.
pub fn json(json: &str) -> Cow<'_, str> {
    if !json.contains(is_dangerous) {
        return json.into();
    }
    json.chars()
        .map(|c| if is_dangerous(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect()
}
