//! The few rows above the prompt that are redrawn. Everything higher up is printed once.

use std::mem;

use crate::terminal::ERASE_DOWN;
use crate::view::line::Line;
use crate::view::theme::Look;

/// A frame that leaves the screen as it is. It moves up first, because the editor ends every frame
/// with a newline.
pub(super) const EMPTY_FRAME: &str = "\x1b[A\n";
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// Remembers what the live rows show, so that the next frame can erase them.
#[derive(Default)]
pub(crate) struct LiveRegion {
    drawn: Vec<Line>,
    should_clear_screen: bool,
}

impl LiveRegion {
    /// Makes the next frame start on an empty screen.
    pub(super) fn clear_screen(&mut self) {
        self.drawn.clear();
        self.should_clear_screen = true;
    }

    /// Makes the next frame erase nothing, because the rows have been pushed out of reach.
    pub(super) fn forget(&mut self) {
        self.drawn.clear();
    }

    /// Returns the escape sequence that erases the region, for a cursor that is `rows_below` rows
    /// under the row that follows it.
    pub(super) fn erase(&mut self, columns: usize, rows_below: usize) -> String {
        if mem::take(&mut self.should_clear_screen) {
            return CLEAR_SCREEN.to_owned();
        }
        let mut rows = rows_below;
        for line in self.drawn.drain(..) {
            // If the terminal has become narrower, it has wrapped the line.
            rows += line.width().div_ceil(columns).max(1);
        }
        if rows == 0 { format!("\r{ERASE_DOWN}") } else { format!("\x1b[{rows}A\r{ERASE_DOWN}") }
    }

    /// Returns a frame that prints `finished` for good and draws `live` under it, or `None` if the
    /// screen would not change.
    pub(crate) fn frame(
        &mut self,
        finished: &[Line],
        live: Vec<Line>,
        columns: usize,
        look: Look,
    ) -> Option<String> {
        if finished.is_empty() && live == self.drawn && !self.should_clear_screen {
            return None;
        }
        let mut frame = self.erase(columns, 0);
        for line in finished.iter().chain(&live) {
            line.write(look, columns, &mut frame);
        }
        self.drawn = live;
        Some(frame)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::line::Tone;

    #[test]
    fn a_frame_erases_the_rows_that_the_last_one_takes_at_the_present_width() {
        let frames = [
            ("", "status", 80, Some("\r\x1b[Jstatus\n")),
            ("", "status", 80, None),
            ("done", "status", 80, Some("\x1b[1A\r\x1b[Jdone\nstatus\n")),
            ("", "new", 4, Some("\x1b[2A\r\x1b[Jnew\n")),
        ];
        let lines = |text| Line::many(Tone::Plain, text).collect::<Vec<_>>();
        let mut region = LiveRegion::default();
        for (finished, live, columns, expected) in frames {
            let frame =
                region.frame(&lines(finished), lines(live), columns, crate::Theme::None.into());
            assert_eq!(frame.as_deref(), expected);
        }
    }
}
