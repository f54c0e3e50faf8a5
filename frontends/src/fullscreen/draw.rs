//! Lays the screens out, and draws them into a ratatui buffer.

use praisonai_state::Timestamp;
use praisonai_state::ui::{Body, Screen, Widget};
use praisonai_state::words::{excerpt, head, tail};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::browse::Find;
use super::chat::Row;
use super::composer::draft_rows;
use super::{App, lists};
use crate::view::line::{Band, Line, Tone};
use crate::view::prompt::prompt_text;
use crate::view::theme::cell_style;
use crate::view::{calls, inspect};

/// From this width on, there is always room for the panel beside the chat.
const MIN_COLUMNS_FOR_PANEL: u16 = 100;
const PANEL_COLUMNS: u16 = 32;
/// Text is never wrapped narrower than this. On a narrower screen it is cut.
const MIN_TEXT_COLUMNS: usize = 8;

/// The rows of the draft that are on screen, and the cursor's place in them.
struct DraftLayout {
    rows: Vec<Line>,
    cursor_column: usize,
    cursor_row: usize,
}

impl App {
    /// Gives the screen another size.
    pub fn resize(&mut self, size: (u16, u16)) {
        self.size = size;
        self.chat.set_columns(self.chat_columns());
    }

    /// The screen as plain text, as it would be drawn at `now`.
    pub fn text(&self, now: Timestamp) -> String {
        let (columns, rows) = self.size;
        let mut buffer = Buffer::empty(Rect::new(0, 0, columns, rows));
        self.draw(&mut buffer, now);

        let mut text = String::new();
        for cells in buffer.content().chunks(usize::from(columns).max(1)) {
            text += row_text(cells).trim_end();
            text.push('\n');
        }
        text
    }

    /// Draws the whole screen, and returns the cursor's position if the cursor is to be seen.
    pub(super) fn draw(&self, buffer: &mut Buffer, now: Timestamp) -> Option<Position> {
        let [header, body, footer] = split_off_first_and_last_row(buffer.area);
        self.draw_lines(buffer, header, [self.header()]);
        self.draw_lines(buffer, footer, [self.key_hints()]);
        match self.screen() {
            Screen::Main => return self.draw_main(buffer, body, now),
            Screen::Help => {
                let lines = Line::many(Tone::Plain, lists::HELP).skip(self.selected_row);
                self.draw_lines(buffer, body, lines);
            }
            Screen::Queue => {
                self.draw_table(buffer, body, &lists::queue_table(&self.listed_runs(), now));
            }
            Screen::Settings => self.draw_table(buffer, body, &lists::settings_table(self.ui())),
            Screen::Session => {
                self.draw_table(buffer, body, &lists::sessions_table(&self.sessions, now));
            }
        }
        None
    }

    pub(super) fn chat_columns(&self) -> usize {
        let (mut columns, _) = self.size;
        if self.has_panel() {
            let panel_and_gap = PANEL_COLUMNS.min(columns / 2) + 1;
            columns = columns.saturating_sub(panel_and_gap);
        }
        usize::from(columns).max(MIN_TEXT_COLUMNS)
    }

    fn has_panel(&self) -> bool {
        let (columns, _) = self.size;
        columns >= MIN_COLUMNS_FOR_PANEL || self.ui().focus == Widget::QueuePanel
    }

    /// Draws one line on each row of `area`, cut to its width.
    fn draw_lines(&self, buffer: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = Line>) {
        for (y, line) in (area.top()..area.bottom()).zip(lines) {
            buffer.set_style(
                Rect { y, height: 1, ..area },
                cell_style(self.look, Tone::Plain, line.band),
            );
            let spans = line.truncate(usize::from(area.width).max(2)).spans.into_iter();
            let styled = spans
                .map(|(tone, text)| Span::styled(text, cell_style(self.look, tone, line.band)));
            buffer.set_line(area.x, y, &styled.collect(), area.width);
        }
    }

    fn header(&self) -> Line {
        let title = match self.screen() {
            Screen::Main => self.ui().title.clone(),
            screen => inspect::json_name(screen),
        };
        Line::new(Tone::Heading, "◉ PraisonAI")
            .and(Tone::Dim, &format!("  {}  ", head(self.ui().session_id.as_str(), 8)))
            .and(Tone::Strong, &title)
    }

    fn key_hints(&self) -> Line {
        if let Some(text) = &self.flash {
            return Line::new(Tone::Good, text);
        }
        let hints = match (self.screen(), self.ui().focus) {
            (Screen::Session, _) if self.is_confirming_delete => {
                return Line::new(Tone::Warning, "Delete this session for good? y deletes it");
            }
            (Screen::Session, _) => "Enter resume  d delete  Esc back",
            (Screen::Settings, _) => "Enter change  Esc back",
            (Screen::Help, _) => "↑↓ scroll  Esc back",
            (Screen::Queue, _) | (Screen::Main, Widget::QueuePanel) => {
                "c cancel  r retry  x clear  Esc back"
            }
            (Screen::Main, Widget::Chat) => "↑↓ Home End scroll  / find  Tab next  q quit",
            (Screen::Main, Widget::Composer) => {
                "F1 help  F2 queue  F3 settings  F4 sessions  Ctrl-F find  Ctrl-Q quit"
            }
        };
        Line::new(Tone::Dim, hints)
    }

    /// Draws a table whose first line is its heading, with the latest notice under it.
    fn draw_table(&self, buffer: &mut Buffer, area: Rect, table: &str) {
        let [heading_area, list_area, notice_area] = split_off_first_and_last_row(area);
        let mut rows = table.lines();
        if let Some(heading) = rows.next() {
            self.draw_lines(buffer, heading_area, [Line::new(Tone::Dim, &format!("  {heading}"))]);
        }
        let rows: Vec<_> = rows.map(str::to_owned).collect();
        let lines = list_lines(&rows, self.selected_row, list_area.height.into(), Focus::Here);
        self.draw_lines(buffer, list_area, lines);
        if let Some(notice) = &self.latest_notice {
            self.draw_lines(buffer, notice_area, [Line::new(Tone::Warning, notice)]);
        }
    }

    /// Draws the input rows at the bottom, and gives the chat and the panel what room is left.
    fn draw_main(&self, buffer: &mut Buffer, area: Rect, now: Timestamp) -> Option<Position> {
        let columns = usize::from(area.width).max(MIN_TEXT_COLUMNS);
        let draft = self.lay_out_draft(columns, usize::from(area.height / 3).max(1));
        let mut input_rows = self.rows_above_draft(columns, area.height.into(), now);
        let cursor_row = input_rows.len() + draft.cursor_row;
        let is_draft_shown = self.find.is_none() && !self.controls.is_draft_aside(now);
        if is_draft_shown {
            input_rows.extend(draft.rows);
        }

        let hidden_rows = input_rows.len().saturating_sub(area.height.into());
        input_rows.drain(..hidden_rows);
        let [upper_area, input_area] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(input_rows.len() as u16)])
                .areas(area);
        self.draw_lines(buffer, input_area, input_rows);
        self.draw_chat_and_panel(buffer, upper_area);

        if self.focus() != Widget::Composer || !is_draft_shown {
            return None;
        }
        let x = area.x + draft.cursor_column as u16;
        let y = input_area.y + cursor_row.saturating_sub(hidden_rows) as u16;
        Some(Position::new(x, y))
    }

    /// From the top: a rule, the controls, and the bar of a search.
    fn rows_above_draft(&self, columns: usize, height: usize, now: Timestamp) -> Vec<Line> {
        let mut rows = Vec::new();
        let mut rule = match self.chat.rows_below_view() {
            0 => String::new(),
            count => format!("── {count} rows below "),
        };
        rule += &"─".repeat(columns.saturating_sub(rule.width()));
        rows.push(Line::new(Tone::Dim, &rule));
        rows.extend(self.controls.rows(now, columns, height.saturating_sub(2)));
        rows.extend(self.find.as_ref().map(Find::bar));
        rows
    }

    /// Lays out only the part of the draft that is near the cursor, so a huge paste costs little.
    fn lay_out_draft(&self, columns: usize, max_rows: usize) -> DraftLayout {
        let draft = self.composer.draft();
        let before = tail(draft.before, columns * max_rows);
        let after = head(draft.after, columns * max_rows);
        let prompt = prompt_text(&self.preferences, self.catalog.as_ref());

        // The added space is the cell that the cursor stands on.
        let text = format!("{before}{after} ");
        let indent = prompt.width();
        let ranges = draft_rows(&text, columns.saturating_sub(indent).max(MIN_TEXT_COLUMNS / 2));
        let cursor_row = ranges.iter().rposition(|row| row.start <= before.len()).unwrap_or(0);
        let up_to_cursor = Line::new(Tone::Plain, &text[ranges[cursor_row].start..before.len()]);
        let mut whole = Vec::new();
        for range in ranges {
            let prefix = if whole.is_empty() { prompt.clone() } else { " ".repeat(indent) };
            let row = Line::new(Tone::Accent, &prefix).and(Tone::Plain, &text[range]);
            whole.push(row.on_band(Band::Message));
        }
        let placeholder =
            self.controls.placeholder().filter(|_| draft.is_empty()).map(str::to_owned);
        if let Some(last) = whole.last_mut()
            && let Some(hint) = self.controls.search_label().or(placeholder)
        {
            last.push(Tone::Dim, &hint);
        }
        let hidden_rows = (cursor_row + 1).saturating_sub(max_rows);
        DraftLayout {
            rows: whole.into_iter().skip(hidden_rows).take(max_rows).collect(),
            cursor_column: indent + up_to_cursor.width(),
            cursor_row: cursor_row - hidden_rows,
        }
    }

    fn draw_chat_and_panel(&self, buffer: &mut Buffer, area: Rect) {
        let columns = self.chat_columns();
        let gap = if self.has_panel() { 1 } else { 0 };
        let [chat_area, _, panel_area] = Layout::horizontal([
            Constraint::Length(columns as u16),
            Constraint::Length(gap),
            Constraint::Fill(1),
        ])
        .areas(area);

        let height = usize::from(chat_area.height);
        self.chat_height.set(height);
        let lines = self.chat_rows(height).into_iter().map(|row| row.line);
        let lines = match (&self.selection, &self.find) {
            (Some(selection), _) => selection.lines(),
            (None, Some(find)) => lines.map(|line| find.mark(line)).collect(),
            (None, None) => lines.collect(),
        };
        self.draw_lines(buffer, chat_area, lines);
        if self.has_panel() {
            self.draw_panel(buffer, panel_area);
        }
    }

    pub(super) fn chat_rows(&self, height: usize) -> Vec<Row> {
        self.chat.visible_rows(self.printer.live_rows(self.chat_columns(), height), height)
    }

    fn draw_panel(&self, buffer: &mut Buffer, area: Rect) {
        let half_height = usize::from(area.height / 2);
        let mut lines = self.queue_section(half_height);
        lines.push(Line::default());
        lines.extend(self.tools_section(half_height));
        // The border runs down the whole panel, even beside empty rows.
        lines.resize(area.height.into(), Line::default());
        self.draw_lines(
            buffer,
            area,
            lines.iter().map(|line| Line::new(Tone::Dim, "│").append(line)),
        );
    }

    fn queue_section(&self, max_runs: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        for run in self.listed_runs() {
            rows.push(format!(
                "{:<9} {}",
                inspect::json_name(run.state),
                excerpt(run.input.shown(), 40)
            ));
        }
        let focus =
            if self.ui().focus == Widget::QueuePanel { Focus::Here } else { Focus::Elsewhere };
        let tone = if focus == Focus::Here { Tone::Heading } else { Tone::Strong };
        let mut lines = vec![Line::new(tone, "  Queue")];
        lines.extend(
            list_lines(&rows, self.selected_row, max_runs, focus).into_iter().take(max_runs),
        );
        lines
    }

    /// The latest tool calls, newest first.
    fn tools_section(&self, max_calls: usize) -> Vec<Line> {
        let calls =
            self.ui().transcript.blocks.iter().rev().filter_map(|block| match &block.body {
                Body::Tool(tool) => Some(tool),
                _ => None,
            });
        let mut lines = vec![Line::new(Tone::Strong, "  Tools")];
        for tool in calls.take(max_calls) {
            lines.push(Line::new(Tone::Plain, "  ").append(&calls::row(tool)));
        }
        lines
    }
}

/// Whether a list has the focus, and so shows its selection.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Focus {
    Here,
    Elsewhere,
}

/// The rows of a list, scrolled so that the selected one is among the first `height`.
fn list_lines(rows: &[String], selected: usize, height: usize, focus: Focus) -> Vec<Line> {
    if rows.is_empty() {
        return vec![Line::new(Tone::Dim, "  Nothing yet")];
    }
    let selected = selected.min(rows.len() - 1);
    let first = (selected + 1).saturating_sub(height);
    let mut lines = Vec::new();
    for (index, row) in rows.iter().enumerate().skip(first) {
        lines.push(Line::list_item(row, focus == Focus::Here && index == selected));
    }
    lines
}

fn split_off_first_and_last_row(area: Rect) -> [Rect; 3] {
    Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
        .areas(area)
}

fn row_text(cells: &[Cell]) -> String {
    let mut text = String::new();
    let mut follows_wide_character = false;
    for cell in cells {
        // The cell after a wide character is only its second half.
        if !follows_wide_character {
            text += cell.symbol();
        }
        follows_wide_character = cell.symbol().width() >= 2;
    }
    text
}
