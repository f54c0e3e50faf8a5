//! How each tone looks.

use owo_colors::{AnsiColors, XtermColors};
use praisonai_state::Theme;
use ratatui::style::{Color, Modifier};

use super::line::Tone;

/// An index into the terminal's 256 colours.
fn colour(theme: Theme, tone: Tone) -> Option<u8> {
    let [accent, good, bad, warning] = match theme {
        Theme::Default => [6, 2, 1, 5],
        Theme::Light => [25, 28, 124, 130],
        Theme::Dark => [117, 114, 210, 222],
        Theme::Monokai => [81, 148, 197, 208],
        Theme::None => return None,
    };
    match tone {
        Tone::Accent | Tone::Heading => Some(accent),
        Tone::Good => Some(good),
        Tone::Bad => Some(bad),
        Tone::Warning => Some(warning),
        _ => None,
    }
}

pub(crate) fn ansi(theme: Theme, tone: Tone) -> owo_colors::Style {
    let style = owo_colors::Style::new();
    let style = match colour(theme, tone) {
        Some(1) => style.color(AnsiColors::Red),
        Some(2) => style.color(AnsiColors::Green),
        Some(5) => style.color(AnsiColors::Magenta),
        Some(6) => style.color(AnsiColors::Cyan),
        Some(index) => style.color(XtermColors::from(index)),
        None => style,
    };
    match tone {
        _ if theme == Theme::None => style,
        Tone::Dim => style.dimmed(),
        Tone::Strong | Tone::Heading => style.bold(),
        Tone::Emphasis => style.italic(),
        _ => style,
    }
}

pub(crate) fn cell(theme: Theme, tone: Tone) -> ratatui::style::Style {
    let modifier = match tone {
        _ if theme == Theme::None => Modifier::empty(),
        Tone::Dim => Modifier::DIM,
        Tone::Strong | Tone::Heading => Modifier::BOLD,
        Tone::Emphasis => Modifier::ITALIC,
        _ => Modifier::empty(),
    };
    ratatui::style::Style::new()
        .fg(colour(theme, tone).map_or(Color::Reset, Color::Indexed))
        .add_modifier(modifier)
}
