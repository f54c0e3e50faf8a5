//! The variables that a command sets, and their values where its text shows them.

use std::collections::{BTreeMap, BTreeSet};

use super::word::{Piece, Word, split_name};

/// With more combinations of values than this, the variables are left in their place.
const MAX_VARIANTS: usize = 64;

#[derive(Default)]
pub(super) struct Variables {
    substitutes: bool,
    /// The values that each variable may have at this point, where they are certain to be all.
    known: BTreeMap<String, Vec<Word>>,
    /// Every variable that the command sets.
    set: BTreeSet<String>,
}

impl Variables {
    pub(super) fn substituting() -> Self {
        Self { substitutes: true, ..Self::default() }
    }

    /// Notes that a variable has one of these values from here on, or any value if there are none.
    pub(super) fn set(&mut self, name: &str, values: Vec<Word>) {
        self.set.insert(name.to_owned());
        if self.substitutes && !values.is_empty() && values.iter().all(Word::is_text_or_pattern) {
            self.known.insert(name.to_owned(), values);
        } else {
            self.known.remove(name);
        }
    }

    pub(super) fn is_known(&self, name: &str) -> bool {
        self.known.contains_key(name)
    }

    /// Forgets every value, and returns whether there was one.
    pub(super) fn forget_all(&mut self) -> bool {
        !std::mem::take(&mut self.known).is_empty()
    }

    /// The words once for each combination of the values that are known.
    pub(super) fn substitute(&self, words: Vec<Word>) -> Vec<Vec<Word>> {
        let mut variants = vec![words];
        for (name, values) in &self.known {
            let is_used = variants[0].iter().any(|word| word.uses(name));
            if !is_used || variants.len() * values.len() > MAX_VARIANTS {
                continue;
            }
            let mut substituted: Vec<Option<Vec<Word>>> = Vec::new();
            for words in &variants {
                for value in values {
                    substituted
                        .push(words.iter().map(|word| word.with_value(name, value)).collect());
                }
            }
            variants = substituted.into_iter().collect::<Option<_>>().unwrap_or(variants);
        }
        variants
    }

    /// Whether a word still depends on a variable that the command sets. A rule that spells such a
    /// word out does not say what it will be.
    pub(super) fn steer(&self, word: &Word) -> bool {
        let is_unknown = word.pieces.contains(&Piece::Unknown);
        self.set.iter().any(|name| word.uses(name) || (is_unknown && mentions(word, name)))
    }
}

fn mentions(word: &Word, variable: &str) -> bool {
    let joined = word.written.replace("\\\n", "");
    let mut names = joined.split('$').skip(1).map(|rest| rest.trim_start_matches(['{', '#']));
    names.any(|rest| split_name(rest).is_some_and(|(name, _)| name == variable))
}

/// Whether a variable is the command's own, so that setting it changes nothing for bash or for
/// programs. Those that they heed are in capitals, but for settings of proxies and of npm.
pub(super) fn is_private(name: &str) -> bool {
    let is_name = split_name(name).is_some_and(|(_, rest)| rest.is_empty());
    let lowercase = name.to_ascii_lowercase();
    let is_setting = lowercase.ends_with("_proxy") || lowercase.starts_with("npm_");
    is_name && name.starts_with(|c: char| c.is_ascii_lowercase()) && !is_setting
}
