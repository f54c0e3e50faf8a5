//! Lays the screens out.

use praisonai_state::ui::{Body, Run, Screen, Widget};
use praisonai_state::words::{ago, excerpt, head, tail};
use praisonai_state::{Summary, Timestamp, UIStateModel};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::App;
use super::input::SWITCHES;
use crate::view::line::{Line, Tone};
use crate::view::{blocks, inspect, status};

/// From this width on, there is room for the panel beside the chat.
const WIDE: u16 = 100;
const PANEL: u16 = 32;

pub(super) const HELP: &str = "\
Enter        send, or queue during a turn
Alt-Enter    new line (or Ctrl-J)
Esc          interrupt, or go back
Tab          complete, or move the focus
/ or \\       commands
@            attach a file
↑ ↓          history, or take back a message
PgUp PgDn    scroll
Ctrl-O       expand the last tool call
Ctrl-L       clear the screen
F1 or ?      help (:h)
F2           queue (:qu)
F3           settings (:settings)
F4           sessions (:sessions)
Ctrl-Q       leave (:q, or q when not typing)
:cl :t       /clear and /tools";

impl App {
    fn has_panel(&self) -> bool {
        self.size.0 >= WIDE || self.ui().focus == Widget::QueuePanel
    }

    pub(super) fn chat_columns(&self) -> usize {
        usize::from(self.size.0 - if self.has_panel() { PANEL.min(self.size.0 / 2) + 1 } else { 0 })
            .max(8)
    }

    fn put(&self, buffer: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = Line>) {
        for (y, line) in (area.top()..area.bottom()).zip(lines) {
            let spans = line.fitted(usize::from(area.width).max(2)).spans.into_iter().map(
                |(tone, text)| {
                    Span::styled(
                        text,
                        crate::view::theme::cell_style(self.preferences.color_scheme, tone),
                    )
                },
            );
            buffer.set_line(area.x, y, &spans.collect(), area.width);
        }
    }

    /// Gives the place of the cursor, if it is to be seen.
    pub(super) fn draw(&self, buffer: &mut Buffer, now: Timestamp) -> Option<Position> {
        let [top, body, foot] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
                .areas(buffer.area);
        let (ui, screen) = (self.ui(), self.screen());
        let place = if screen == Screen::Main { ui.title.clone() } else { inspect::name(screen) };
        self.put(
            buffer,
            top,
            [Line::new(Tone::Heading, "◉ PraisonAI")
                .and(Tone::Dim, &format!("  {}  ", head(ui.session_id.as_str(), 8)))
                .and(Tone::Strong, &place)],
        );
        let keys = self.key_hints();
        self.put(
            buffer,
            foot,
            [Line::new(if self.deleting { Tone::Warning } else { Tone::Dim }, keys)],
        );
        match screen {
            Screen::Main => return self.draw_main(buffer, body, now),
            Screen::Help => {
                self.put(buffer, body, Line::many(Tone::Plain, HELP).skip(self.selected));
            }
            Screen::Queue => self.draw_table(buffer, body, &queue_table(&self.runs(), now)),
            Screen::Settings => self.draw_table(buffer, body, &settings_table(ui)),
            Screen::Session => self.draw_table(buffer, body, &sessions_table(&self.sessions, now)),
        }
        None
    }

    fn key_hints(&self) -> &'static str {
        match (self.screen(), self.ui().focus) {
            (Screen::Session, _) if self.deleting => "Delete this session for good? y deletes it",
            (Screen::Session, _) => "Enter resume  d delete  Esc back",
            (Screen::Settings, _) => "Enter change  Esc back",
            (Screen::Help, _) => "↑↓ scroll  Esc back",
            (Screen::Queue, _) | (Screen::Main, Widget::QueuePanel) => {
                "c cancel  r retry  x clear  Esc back"
            }
            (Screen::Main, Widget::Chat) => "↑↓ Home End scroll  Tab next  q quit",
            (Screen::Main, Widget::Composer) => {
                "F1 help  F2 queue  F3 settings  F4 sessions  Ctrl-Q quit"
            }
        }
    }

    fn draw_table(&self, buffer: &mut Buffer, area: Rect, table: &str) {
        let [heading, list, news] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
                .areas(area);
        let mut rows = table.lines();
        self.put(buffer, heading, rows.next().map(|row| Line::new(Tone::Dim, &format!("  {row}"))));
        self.put(buffer, list, self.marked(rows.map(str::to_owned).collect(), list.height, true));
        self.put(buffer, news, self.news.iter().map(|text| Line::new(Tone::Warning, text)));
    }

    /// The rows around the selected one.
    fn marked(&self, rows: Vec<String>, height: u16, active: bool) -> Vec<Line> {
        let selected = self.selected.min(rows.len().saturating_sub(1));
        let line = |(index, row): (usize, &String)| {
            if active && index == selected {
                Line::new(Tone::Accent, &format!("› {row}"))
            } else {
                Line::new(Tone::Plain, &format!("  {row}"))
            }
        };
        let lines =
            rows.iter().enumerate().skip((selected + 1).saturating_sub(height.into())).map(line);
        lines.chain(rows.is_empty().then(|| Line::new(Tone::Dim, "  Nothing yet"))).collect()
    }

    fn draw_main(&self, buffer: &mut Buffer, area: Rect, now: Timestamp) -> Option<Position> {
        let (ui, columns) = (self.ui(), usize::from(area.width).max(8));
        let mut lower: Vec<_> = status::queue(ui).filter(|_| !self.has_panel()).collect();
        let below = if self.scroll > 0 {
            format!("── {} rows below ", self.scroll)
        } else {
            String::new()
        };
        lower.push(Line::new(
            Tone::Dim,
            &format!("{below}{}", "─".repeat(columns.saturating_sub(below.width()))),
        ));
        lower.extend(self.printer.footer(&self.preferences, now, columns));
        lower.extend(self.menu.lines(columns));
        let (draft, column, row) = self.draft_rows(columns, usize::from(area.height / 3).max(1));
        let row = lower.len() + row;
        lower.extend(draft);

        let cut = lower.len().saturating_sub(area.height.into());
        let [upper, bottom] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length((lower.len() - cut) as u16)])
                .areas(area);
        self.put(buffer, bottom, lower.into_iter().skip(cut));
        let [chat, _, panel] = Layout::horizontal([
            Constraint::Length(self.chat_columns() as u16),
            Constraint::Length(self.has_panel().into()),
            Constraint::Fill(1),
        ])
        .areas(upper);
        self.put(buffer, chat, self.chat(chat.height.into()));
        if self.has_panel() {
            self.draw_panel(buffer, panel);
        }
        (ui.focus == Widget::Composer || self.printer.question().is_some()).then(|| {
            Position::new(area.x + column as u16, bottom.y + row.saturating_sub(cut) as u16)
        })
    }

    /// At `most` so many rows of the draft, and the cursor's column and row in them. Only the part
    /// of a long draft that is near the cursor is laid out.
    fn draft_rows(&self, columns: usize, most: usize) -> (Vec<Line>, usize, usize) {
        let before = tail(&self.composer.before, columns * most);
        let after = head(&self.composer.after, columns * most);
        let prompt = crate::view::prompt::prompt_text(&self.preferences, self.catalog.as_ref());
        let rows = |text: &str| -> Vec<Line> {
            let lead = |index| Line::new(Tone::Accent, if index == 0 { &prompt } else { "  " });
            text.split('\n')
                .enumerate()
                .flat_map(|(index, line)| lead(index).and(Tone::Plain, line).rows(columns))
                .collect()
        };
        let to_cursor = rows(&format!("{before} "));
        let hidden = to_cursor.len().saturating_sub(most);
        let shown = rows(&format!("{before}{after} ")).into_iter().skip(hidden).take(most);
        let column = to_cursor.last().map_or(0, Line::width).saturating_sub(1);
        (shown.collect(), column, to_cursor.len() - 1 - hidden)
    }

    /// Only the rows from the view down are laid out, so a frame costs the same however long the chat is.
    fn chat(&self, height: usize) -> Vec<Line> {
        let columns = self.chat_columns();
        let finished =
            self.lines.iter().rev().flat_map(|line| line.rows(columns).into_iter().rev());
        let mut rows: Vec<_> = self
            .printer
            .live(columns, height)
            .into_iter()
            .rev()
            .chain(finished)
            .skip(self.scroll)
            .take(height)
            .collect();
        rows.reverse();
        rows
    }

    fn draw_panel(&self, buffer: &mut Buffer, area: Rect) {
        let (ui, height) = (self.ui(), area.height / 2);
        let active = ui.focus == Widget::QueuePanel;
        let runs = self
            .runs()
            .iter()
            .map(|run| {
                format!("{:<9} {}", inspect::name(run.state), excerpt(run.input.shown(), 40))
            })
            .collect();
        let mut lines =
            vec![Line::new(if active { Tone::Heading } else { Tone::Strong }, "  Queue")];
        lines.extend(self.marked(runs, height, active).into_iter().take(height.into()));
        lines.extend([Line::default(), Line::new(Tone::Strong, "  Tools")]);
        let tools =
            ui.transcript.blocks.iter().rev().filter_map(|block| {
                if let Body::Tool(tool) = &block.body { Some(tool) } else { None }
            });
        lines.extend(
            tools
                .take(height.into())
                .map(|tool| Line::new(Tone::Plain, "  ").append(&blocks::tool(tool))),
        );
        lines.resize(area.height.into(), Line::default());
        self.put(buffer, area, lines.iter().map(|line| Line::new(Tone::Dim, "│").append(line)));
    }
}

fn settings_table(ui: &UIStateModel) -> String {
    let on = |on: bool| if on { "on" } else { "off" };
    let switches = SWITCHES.map(|(switch, name)| (name, on(ui.switches.contains(&switch))));
    let rows =
        [("Model", ui.model.as_str()), ("Plan mode", on(ui.plan))].into_iter().chain(switches);
    inspect::table(&["Setting", "Value"], rows.map(|(name, value)| vec![name.into(), value.into()]))
}

fn sessions_table(sessions: &[Summary], now: Timestamp) -> String {
    let row = |session: &Summary| {
        vec![
            session.session_id.to_string(),
            excerpt(&session.name, 30),
            ago(now.since(session.updated_at)),
            ago(now.since(session.created_at)),
            session.message_count.to_string(),
        ]
    };
    inspect::table(&["ID", "Title", "Updated", "Created", "Messages"], sessions.iter().map(row))
}

fn queue_table(runs: &[&Run], now: Timestamp) -> String {
    let rows = runs.iter().map(|run| run_row(run, now));
    inspect::table(&["ID", "State", "Input", "Agent", "Wait", "Duration"], rows)
}

fn run_row(run: &Run, now: Timestamp) -> Vec<String> {
    let seconds = |from: Timestamp, to: Option<Timestamp>| {
        format!("{}s", to.or(run.ended_at).unwrap_or(now).since(from).as_secs())
    };
    let took = run.started_at.map(|start| seconds(start, None)).unwrap_or_default();
    vec![
        head(run.id.as_str(), 8).to_owned(),
        inspect::name(run.state),
        excerpt(run.input.shown(), 30),
        run.agent.clone(),
        seconds(run.created_at, run.started_at),
        took,
    ]
}
