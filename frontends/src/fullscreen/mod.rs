//! The full-screen frontend.
//!
//! [`App`] holds all of its state, takes keys and updates, and draws into a buffer. It needs no
//! terminal, so simulation scripts drive the very same code. This file connects it to a real one.

mod app;
mod browse;
mod chat;
mod composer;
mod draw;
mod input;
mod key_names;
mod lists;

use std::time::Instant;
use std::{io, mem};

use crossbeam_channel::{Receiver, at, never, select_biased};
use praisonai_state::Update;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

pub use self::app::App;
pub use self::key_names::keys;
use crate::controls::{Action, MENU_PATIENCE};
pub use crate::keymap::Key;
use crate::repl::Options;
use crate::terminal::input::{Input, Reader};
use crate::terminal::{Mode, RestoreGuard, clipboard};
use crate::view::status;
use crate::{FRAME_INTERVAL, Link, now, terminal};

/// The app on the process's terminal.
struct Window<'a> {
    app: App,
    link: &'a Link,
    options: &'a Options,
    output: Terminal<CrosstermBackend<io::BufWriter<io::Stdout>>>,
}

/// Runs the full screen on the process's terminal until the engine ends.
pub fn run(link: &Link, options: &Options) -> io::Result<()> {
    let preferences = &options.preferences;
    let mut modes = [vec![Mode::ALTERNATE_SCREEN], Mode::usual(preferences)].concat();
    if preferences.mouse {
        modes.push(Mode::MOUSE);
    }
    let restore_guard = RestoreGuard::new(modes)?;
    terminal::ask_background(preferences.color_scheme);
    let mut app = App::new(
        link.trace_id.clone(),
        link.catalog.clone(),
        preferences.clone(),
        options.load_history(),
        MENU_PATIENCE,
    );
    app.look = terminal::look(preferences.color_scheme);
    let (sender, inputs) = crossbeam_channel::unbounded();
    let reading = Reader::new(restore_guard.keyboard.clone())?
        .forward(move |batch| sender.send(batch).map_err(|_| io::ErrorKind::BrokenPipe.into()))?;
    let output = Terminal::new(CrosstermBackend::new(io::BufWriter::new(io::stdout())))?;
    let mut window = Window { app, link, options, output };

    let result = window.run_until_closed(&inputs);

    if !window.app.is_closed {
        link.close();
    }
    let farewell = status::farewell(window.app.ui(), options.saves);
    drop((window, reading, restore_guard));
    terminal::write_best_effort(&(farewell + "\n"));
    result
}

impl Window<'_> {
    /// Returns when the engine has ended, or the terminal can no longer be read or written.
    fn run_until_closed(&mut self, inputs: &Receiver<Vec<Input>>) -> io::Result<()> {
        let mut next_frame_at = Instant::now();
        while !self.app.is_closed {
            let timer = if Instant::now() < next_frame_at {
                at(next_frame_at)
            } else {
                let began = now();
                self.draw_frame()?;
                next_frame_at = Instant::now() + FRAME_INTERVAL;
                self.app
                    .controls
                    .next_change(began)
                    .map_or_else(never, |wait| at(Instant::now() + wait))
            };
            select_biased! {
                recv(inputs) -> batch => {
                    let Ok(batch) = batch else { return Ok(()) };
                    for input in batch {
                        self.app.handle(input, now());
                        self.empty_outbox()?;
                    }
                    // A key is echoed at once, unless more keys are waiting.
                    if inputs.is_empty() {
                        next_frame_at = Instant::now();
                    }
                }
                recv(self.link.updates) -> update => self.app.apply(update.unwrap_or(Update::Closed)),
                recv(timer) -> _ => {}
            }
        }
        Ok(())
    }

    fn draw_frame(&mut self) -> io::Result<()> {
        let size = self.output.size()?;
        self.app.resize((size.width, size.height));
        self.app.refresh(now());
        self.empty_outbox()?;
        self.output.draw(|frame| {
            if let Some(cursor) = self.app.draw(frame.buffer_mut(), now()) {
                frame.set_cursor_position(cursor);
            }
        })?;
        let app = &mut self.app;
        terminal::write(&app.attention.codes(app.printer.ui(), app.controls.asked()))
    }

    fn empty_outbox(&mut self) -> io::Result<()> {
        for action in mem::take(&mut self.app.outbox) {
            match action {
                Action::Send(command) => self.link.send(command),
                Action::Copy(text) => terminal::write(&clipboard::copy(&text))?,
                Action::Suspend => {
                    terminal::suspend()?;
                    self.reclaim_screen()?;
                }
                Action::OpenEditor(text) => {
                    let edited = terminal::run_editor(&self.options.editor, &text);
                    let action = self.app.controls.take_edited(edited);
                    self.app.carry_out(vec![action]);
                    self.reclaim_screen()?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A resize makes ratatui forget what it has drawn, so the next frame is drawn in full.
    fn reclaim_screen(&mut self) -> io::Result<()> {
        self.app.attention.forget_title();
        self.output.resize(self.output.size()?.into())
    }
}
