//! The `interactive` section of the config.

use praisonai_state::Catalog;
use serde::{Deserialize, Serialize};

use crate::Theme;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    /// `{branch}` stands for the git branch.
    pub prompt: String,
    pub multiline: bool,
    pub history_file: Option<String>,
    pub max_history: u32,
    pub enable_completions: bool,
    pub enable_syntax_highlighting: bool,
    pub vi_mode: bool,
    pub auto_suggest: bool,
    pub show_status_bar: bool,
    pub color_scheme: Theme,
    pub bell: bool,
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            prompt: crate::view::blocks::PROMPT.to_owned(),
            multiline: false,
            history_file: None,
            max_history: 1000,
            enable_completions: true,
            enable_syntax_highlighting: true,
            vi_mode: false,
            auto_suggest: true,
            show_status_bar: true,
            color_scheme: Theme::Default,
            bell: true,
        }
    }
}

impl Preferences {
    pub(crate) fn has_colour(&self) -> bool {
        self.color_scheme != Theme::None
    }

    pub(crate) fn prompt(&self, catalog: &dyn Catalog) -> String {
        let branch = if self.prompt.contains("{branch}") { catalog.branch() } else { None };
        let prompt = self.prompt.replace("{branch}", &branch.unwrap_or_default());
        crate::view::printable(&prompt).replace(['\n', '\t'], " ")
    }
}
