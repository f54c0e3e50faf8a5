//! How each tone looks.

use owo_colors::{AnsiColors, XtermColors};
use ratatui::style::{Color, Modifier};
use serde::{Deserialize, Serialize};

use super::line::Tone;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Theme {
    /// The terminal's own colours, which suit its background.
    #[default]
    Default,
    Light,
    Dark,
    Monokai,
    None,
}

impl Theme {
    /// An index into the terminal's 256 colours.
    fn colour(self, tone: Tone) -> Option<u8> {
        let [accent, good, bad, warning] = match self {
            Self::Default => [6, 2, 1, 5],
            Self::Light => [25, 28, 124, 130],
            Self::Dark => [117, 114, 210, 222],
            Self::Monokai => [81, 148, 197, 208],
            Self::None => return None,
        };
        match tone {
            Tone::Accent | Tone::Heading => Some(accent),
            Tone::Good => Some(good),
            Tone::Bad => Some(bad),
            Tone::Warning => Some(warning),
            _ => None,
        }
    }

    pub(crate) fn ansi(self, tone: Tone) -> owo_colors::Style {
        let style = owo_colors::Style::new();
        let style = match self.colour(tone) {
            Some(1) => style.color(AnsiColors::Red),
            Some(2) => style.color(AnsiColors::Green),
            Some(5) => style.color(AnsiColors::Magenta),
            Some(6) => style.color(AnsiColors::Cyan),
            Some(index) => style.color(XtermColors::from(index)),
            None => style,
        };
        match tone {
            _ if self == Self::None => style,
            Tone::Dim => style.dimmed(),
            Tone::Strong | Tone::Heading => style.bold(),
            Tone::Emphasis => style.italic(),
            _ => style,
        }
    }

    pub(crate) fn cell(self, tone: Tone) -> ratatui::style::Style {
        let modifier = match tone {
            _ if self == Self::None => Modifier::empty(),
            Tone::Dim => Modifier::DIM,
            Tone::Strong | Tone::Heading => Modifier::BOLD,
            Tone::Emphasis => Modifier::ITALIC,
            _ => Modifier::empty(),
        };
        ratatui::style::Style::new()
            .fg(self.colour(tone).map_or(Color::Reset, Color::Indexed))
            .add_modifier(modifier)
    }
}
