//! The few rows above the prompt that are redrawn. Everything higher up is printed once.

use crate::Theme;
use crate::terminal::Size;
use crate::view::line::Line;

/// A frame that leaves the screen as it is. The editor ends every frame with a newline.
pub(super) const NOTHING: &str = "\x1b[A\n";

#[derive(Default)]
pub(super) struct Region {
    drawn: Vec<Line>,
    wipe: bool,
}

impl Region {
    pub(super) fn clear_screen(&mut self) {
        (self.drawn, self.wipe) = (Vec::new(), true);
    }

    pub(super) fn forget(&mut self) {
        self.drawn.clear();
    }

    /// Erases the region, and `below` more rows. After a resize the terminal has rewrapped it.
    pub(super) fn erase(&mut self, size: Size, below: usize) -> String {
        if std::mem::take(&mut self.wipe) {
            return "\x1b[H\x1b[2J".to_owned();
        }
        let rows: usize =
            self.drawn.drain(..).map(|line| line.width().div_ceil(size.columns).max(1)).sum();
        match rows + below {
            0 => "\r\x1b[J".to_owned(),
            rows => format!("\x1b[{rows}A\r\x1b[J"),
        }
    }

    /// Prints `finished` for good and draws `live` under it. `None` if nothing would change.
    pub(super) fn frame(
        &mut self,
        finished: &[Line],
        live: Vec<Line>,
        size: Size,
        theme: Theme,
    ) -> Option<String> {
        if finished.is_empty() && live == self.drawn && !self.wipe {
            return None;
        }
        let mut frame = self.erase(size, 0);
        for line in finished.iter().chain(&live) {
            line.write(theme, &mut frame);
        }
        self.drawn = live;
        Some(frame)
    }
}
