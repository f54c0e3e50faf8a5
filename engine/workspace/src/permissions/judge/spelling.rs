//! The words that an expansion's own text shows, as in `{a,b}` and `${name:-default}`.

use super::word::{Word, split_name};

/// A brace list that makes more words than this is left as it is.
const MAX_ALTERNATIVES: usize = 64;

impl Word {
    /// The words that bash makes of its brace lists. It stays as it is unless those are flat, and
    /// it has nothing that quotes or substitutes.
    pub(super) fn without_braces(self) -> Vec<Self> {
        if !self.written.contains('{') || self.written.contains(['\'', '"', '\\', '$', '`', '(']) {
            return vec![self];
        }
        let mut texts = vec![String::new()];
        let mut rest = self.written.as_str();
        while let Some((before, after)) = rest.split_once('{') {
            let Some((list, after)) = after.split_once('}') else { return vec![self] };
            let count = texts.len() * list.split(',').count();
            if list.contains('{') || !list.contains(',') || count > MAX_ALTERNATIVES {
                return vec![self];
            }
            for text in std::mem::take(&mut texts) {
                texts.extend(list.split(',').map(|item| format!("{text}{before}{item}")));
            }
            rest = after;
        }
        let texts = texts.into_iter().map(|text| text + rest);
        texts.filter(|text| !text.is_empty()).map(|text| Self::new(&text)).collect()
    }

    /// What it may well become, going by its text. That is reason to refuse, and never to allow.
    pub(in crate::permissions) fn likely_words(&self) -> Vec<Self> {
        if !self.expands() {
            return vec![self.clone()];
        }
        Self::new(&with_shown_values(&self.written)).without_braces()
    }
}

/// The text with `'a'` for `$'a'`, and `a` for `${name:-a}` and its like.
pub(super) fn with_shown_values(text: &str) -> String {
    let text = text.replace("$'", "'").replace("$\"", "\"");
    let mut parts = text.split("${");
    let mut shown = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match default_in(part) {
            Some((default, rest)) => shown.extend([default, rest]),
            None => shown.extend(["${", part]),
        }
    }
    shown
}

/// Splits `name:-default}rest` into the default and the rest.
fn default_in(text: &str) -> Option<(&str, &str)> {
    let (_, rest) = split_name(text)?;
    rest.trim_start_matches(':').strip_prefix(['-', '=', '+'])?.split_once('}')
}
