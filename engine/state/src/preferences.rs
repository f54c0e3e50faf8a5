//! The `interactive` section of the config, as plain data that the config and the frontends share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the user likes the terminal frontends to look and behave.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Preferences {
    /// What stands before the input. `{branch}` stands for the git branch.
    pub prompt: String,
    /// Whether Enter adds a line, and an empty line sends the message.
    pub multiline: bool,
    /// Where typed messages are kept. A relative path starts from the home.
    pub history_file: Option<String>,
    /// How many typed messages are kept.
    pub max_history: u32,
    /// Whether menus complete commands and paths.
    pub enable_completions: bool,
    /// Whether code blocks are highlighted.
    pub enable_syntax_highlighting: bool,
    /// Whether the line editor has vi's keys.
    pub vi_mode: bool,
    /// Whether the rest of an earlier message is suggested while typing.
    pub auto_suggest: bool,
    /// Whether the status bar is drawn.
    pub show_status_bar: bool,
    /// The colours.
    pub color_scheme: Theme,
    /// Whether the terminal's bell and a desktop notification call for the user's attention.
    pub bell: bool,
    /// Whether the window's title says what the agent is doing.
    pub window_title: bool,
    /// Whether the full screen takes the mouse.
    pub mouse: bool,
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            prompt: Self::DEFAULT_PROMPT.to_owned(),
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
            window_title: true,
            mouse: true,
        }
    }
}

impl Preferences {
    /// The prompt of a user who has chosen none.
    pub const DEFAULT_PROMPT: &str = "❯ ";

    /// Whether code is drawn in the colours of its syntax.
    pub fn highlights_code(&self) -> bool {
        self.enable_syntax_highlighting && self.has_colour()
    }

    /// Whether anything is drawn in colour.
    pub fn has_colour(&self) -> bool {
        self.color_scheme != Theme::None
    }
}

/// A set of colours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Theme {
    /// The terminal's own colours, which suit its background.
    #[default]
    Default,
    /// For a light background.
    Light,
    /// For a dark background.
    Dark,
    /// The colours of the Monokai editor theme.
    Monokai,
    /// No colour, and no bold or dim text.
    None,
}
