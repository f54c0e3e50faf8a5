//! How each tone looks in each theme.

use owo_colors::{AnsiColors, XtermColors};
use praisonai_state::Theme;
use ratatui::style::{Color, Modifier};

use super::line::Tone;

// These are among the terminal's own colours, which the user has chosen to suit its background.
const RED: u8 = 1;
const GREEN: u8 = 2;
const MAGENTA: u8 = 5;
const CYAN: u8 = 6;

/// A theme's colours, as indexes into the terminal's 256.
struct Palette {
    accent: u8,
    good: u8,
    bad: u8,
    warning: u8,
}

fn colour(theme: Theme, tone: Tone) -> Option<u8> {
    let palette = match theme {
        Theme::Default => Palette { accent: CYAN, good: GREEN, bad: RED, warning: MAGENTA },
        Theme::Light => Palette { accent: 25, good: 28, bad: 124, warning: 130 },
        Theme::Dark => Palette { accent: 117, good: 114, bad: 210, warning: 222 },
        Theme::Monokai => Palette { accent: 81, good: 148, bad: 197, warning: 208 },
        Theme::None => return None,
    };
    match tone {
        Tone::Accent | Tone::Heading => Some(palette.accent),
        Tone::Good => Some(palette.good),
        Tone::Bad => Some(palette.bad),
        Tone::Warning => Some(palette.warning),
        Tone::Plain | Tone::Dim | Tone::Strong | Tone::Emphasis => None,
    }
}

/// The style for text that is written to the terminal with escape codes.
pub(crate) fn ansi_style(theme: Theme, tone: Tone) -> owo_colors::Style {
    let plain = owo_colors::Style::new();
    if theme == Theme::None {
        return plain;
    }
    // The basic colours get their short codes, which terminals without 256 colours know too.
    let coloured = match colour(theme, tone) {
        Some(RED) => plain.color(AnsiColors::Red),
        Some(GREEN) => plain.color(AnsiColors::Green),
        Some(MAGENTA) => plain.color(AnsiColors::Magenta),
        Some(CYAN) => plain.color(AnsiColors::Cyan),
        Some(index) => plain.color(XtermColors::from(index)),
        None => plain,
    };
    match tone {
        Tone::Dim => coloured.dimmed(),
        Tone::Strong | Tone::Heading => coloured.bold(),
        Tone::Emphasis => coloured.italic(),
        _ => coloured,
    }
}

/// The style for text in the cells of the full screen.
pub(crate) fn cell_style(theme: Theme, tone: Tone) -> ratatui::style::Style {
    let foreground = colour(theme, tone).map_or(Color::Reset, Color::Indexed);
    let coloured = ratatui::style::Style::new().fg(foreground);
    if theme == Theme::None {
        return coloured;
    }
    match tone {
        Tone::Dim => coloured.add_modifier(Modifier::DIM),
        Tone::Strong | Tone::Heading => coloured.add_modifier(Modifier::BOLD),
        Tone::Emphasis => coloured.add_modifier(Modifier::ITALIC),
        _ => coloured,
    }
}
