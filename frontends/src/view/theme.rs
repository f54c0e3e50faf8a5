//! How each tone looks in each theme, on a light or a dark terminal.

use owo_colors::{AnsiColors, DynColors, XtermColors};
use praisonai_state::Theme;
use ratatui::style::{Color, Modifier};

use super::line::{Band, Tone};

// These are among the terminal's own colours, which the user has chosen to suit its background.
const RED: u8 = 1;
const GREEN: u8 = 2;
const MAGENTA: u8 = 5;
const CYAN: u8 = 6;

/// The user's theme, and what is known of their terminal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Look {
    pub(crate) theme: Theme,
    /// The terminal's background, once it has said.
    pub(crate) background: Option<Shade>,
    /// Whether the terminal takes more than 256 colours.
    pub(crate) has_rgb: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shade {
    Light,
    Dark,
}

impl From<Theme> for Look {
    fn from(theme: Theme) -> Self {
        Self { theme, ..Self::default() }
    }
}

/// A theme's colours, as indexes into the terminal's 256.
struct Palette {
    accent: u8,
    good: u8,
    bad: u8,
    warning: u8,
}

/// A band's colour, and the nearest of the 256.
struct Tint([u8; 3], u8);

impl Look {
    fn shade(self) -> Option<Shade> {
        match self.theme {
            Theme::Light => Some(Shade::Light),
            Theme::Dark | Theme::Monokai => Some(Shade::Dark),
            Theme::Default | Theme::None => self.background,
        }
    }

    /// On an unknown background a diff's bands are dark. Their text is then light, so it reads on any.
    fn tint(self, band: Option<Band>) -> Option<Tint> {
        if self.theme == Theme::None {
            return None;
        }
        Some(match (band?, self.shade()) {
            (Band::Added, Some(Shade::Light)) => Tint([218, 248, 222], 194),
            (Band::Removed, Some(Shade::Light)) => Tint([255, 228, 226], 224),
            (Band::Message, Some(Shade::Light)) => Tint([238, 238, 238], 255),
            (Band::Code, Some(Shade::Light)) => Tint([246, 246, 246], 255),
            (Band::Code, Some(Shade::Dark)) => Tint([34, 34, 34], 235),
            (Band::Added, _) => Tint([26, 58, 38], 22),
            (Band::Removed, _) => Tint([74, 32, 34], 52),
            (Band::Message, Some(Shade::Dark)) => Tint([48, 48, 48], 236),
            (Band::Message | Band::Code, None) => return None,
        })
    }

    fn colour(self, tone: Tone, band: Option<Band>) -> Option<u8> {
        let is_tinted = self.tint(band).is_some();
        let is_light = self.shade() == Some(Shade::Light);
        let theme = match self.theme {
            Theme::Default if is_tinted && is_light => Theme::Light,
            Theme::Default if is_tinted => Theme::Dark,
            theme => theme,
        };
        let palette = match theme {
            Theme::Default => Palette { accent: CYAN, good: GREEN, bad: RED, warning: MAGENTA },
            Theme::Light => Palette { accent: 25, good: 28, bad: 124, warning: 130 },
            Theme::Dark => Palette { accent: 117, good: 114, bad: 210, warning: 222 },
            Theme::Monokai => Palette { accent: 81, good: 148, bad: 197, warning: 208 },
            Theme::None => return None,
        };
        match tone {
            Tone::Accent | Tone::Heading | Tone::Link => Some(palette.accent),
            Tone::Good => Some(palette.good),
            Tone::Bad => Some(palette.bad),
            Tone::Warning => Some(palette.warning),
            _ if !is_tinted => None,
            _ if is_light => Some(235),
            _ => Some(253),
        }
    }
}

/// The style of a band alone, if it has a tint.
pub(crate) fn ansi_band(look: Look, band: Option<Band>) -> Option<owo_colors::Style> {
    let Tint([red, green, blue], index) = look.tint(band)?;
    let colour = if look.has_rgb {
        DynColors::Rgb(red, green, blue)
    } else {
        DynColors::Xterm(index.into())
    };
    Some(owo_colors::Style::new().on_color(colour))
}

/// The style for text that is written to the terminal with escape codes.
pub(crate) fn ansi_style(look: Look, tone: Tone, band: Option<Band>) -> owo_colors::Style {
    let plain = ansi_band(look, band).unwrap_or_default();
    if look.theme == Theme::None {
        return plain;
    }
    // The basic colours get their short codes, which terminals without 256 colours know too.
    let coloured = match look.colour(tone, band) {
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
        Tone::Link => coloured.underline(),
        Tone::Struck => coloured.strikethrough(),
        Tone::Marked => coloured.reversed(),
        _ => coloured,
    }
}

/// The style for text in the cells of the full screen.
pub(crate) fn cell_style(look: Look, tone: Tone, band: Option<Band>) -> ratatui::style::Style {
    let background = match look.tint(band) {
        Some(Tint([red, green, blue], _)) if look.has_rgb => Color::Rgb(red, green, blue),
        Some(Tint(_, index)) => Color::Indexed(index),
        None => Color::Reset,
    };
    let foreground = look.colour(tone, band).map_or(Color::Reset, Color::Indexed);
    let modifier = match tone {
        // A selection must be seen even without colour.
        Tone::Marked => Modifier::REVERSED,
        _ if look.theme == Theme::None => Modifier::empty(),
        Tone::Dim => Modifier::DIM,
        Tone::Strong | Tone::Heading => Modifier::BOLD,
        Tone::Emphasis => Modifier::ITALIC,
        Tone::Link => Modifier::UNDERLINED,
        Tone::Struck => Modifier::CROSSED_OUT,
        _ => Modifier::empty(),
    };
    ratatui::style::Style::new().fg(foreground).bg(background).add_modifier(modifier)
}
