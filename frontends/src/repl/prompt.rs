//! The prompt, which can change between lines because it may name the git branch.
//!
//! rustyline measures its prompt once in each `readline` call, so a new prompt needs a new call.
//! The prompt is checked on the first character of each line. If it has changed, the call is ended,
//! and that character is carried over into the next one.

use std::sync::Arc;

use owo_colors::OwoColorize;
use parking_lot::Mutex;
use praisonai_state::Catalog;

use crate::Preferences;
use crate::view::line::Tone;
use crate::view::prompt::prompt_text;
use crate::view::theme::ansi_style;

pub(super) struct Prompt {
    catalog: Arc<dyn Catalog>,
    preferences: Preferences,
    text: Mutex<String>,
    /// The character that the next `readline` call starts with.
    carried_over: Mutex<Option<char>>,
}

impl Prompt {
    pub(super) fn new(catalog: Arc<dyn Catalog>, preferences: Preferences) -> Self {
        let text = Mutex::new(prompt_text(&preferences, catalog.as_ref()));
        Self { catalog, preferences, text, carried_over: Mutex::default() }
    }

    pub(super) fn text(&self) -> String {
        self.text.lock().clone()
    }

    pub(super) fn styled_text(&self) -> String {
        self.text()
            .style(ansi_style(self.preferences.color_scheme.into(), Tone::Accent, None))
            .to_string()
    }

    /// Works the prompt out again. If it has changed, keeps `first_letter` and returns true.
    pub(super) fn refresh(&self, first_letter: char) -> bool {
        let fresh = prompt_text(&self.preferences, self.catalog.as_ref());
        let mut text = self.text.lock();
        if *text == fresh {
            return false;
        }
        *text = fresh;
        *self.carried_over.lock() = Some(first_letter);
        true
    }

    pub(super) fn take_carried_over(&self) -> Option<char> {
        self.carried_over.lock().take()
    }
}
