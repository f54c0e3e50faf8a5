//! The full-screen frontend.
//!
//! [`App`] holds all of its state, takes keys and updates, and draws into a buffer. It needs no
//! terminal, so simulation scripts drive the very same code. This file connects it to a real one.

mod app;
mod chat;
mod composer;
mod draw;
mod events;
mod input;
mod key_names;
mod lists;

use std::time::Instant;
use std::{io, thread};

use crossbeam_channel::{Receiver, after, at, never, select_biased};
use praisonai_state::Update;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::Event;
use ratatui::crossterm::terminal::enable_raw_mode;

pub use self::app::App;
pub use self::key_names::keys;
use crate::keymap::Intent;
use crate::repl::Options;
use crate::view::status;
use crate::{FRAME_INTERVAL, Link, TICK_INTERVAL, now, terminal};

type StdoutTerminal = Terminal<CrosstermBackend<io::BufWriter<io::Stdout>>>;

/// Runs the full screen on the process's terminal until the engine ends.
pub fn run(link: &Link, options: &Options) -> io::Result<()> {
    let restore_guard = terminal::RestoreGuard::new()?;
    enable_raw_mode()?;
    terminal::enter_alternate_screen()?;
    let mut app = App::new(
        link.trace_id.clone(),
        link.catalog.clone(),
        options.preferences.clone(),
        options.load_history(),
    );
    let (sender, events) = crossbeam_channel::unbounded();
    thread::spawn(move || events::forward(&sender));

    let result = run_until_closed(link, &mut app, &events);

    if !app.is_closed {
        link.close();
    }
    drop(restore_guard);
    terminal::write_best_effort(&(status::farewell(app.ui(), options.saves) + "\n"));
    result
}

/// Returns when the engine has ended, or the terminal can no longer be read or written.
fn run_until_closed(link: &Link, app: &mut App, events: &Receiver<Event>) -> io::Result<()> {
    let mut output = Terminal::new(CrosstermBackend::new(io::BufWriter::new(io::stdout())))?;
    let mut next_frame_at = Instant::now();
    while !app.is_closed {
        let timer = if Instant::now() < next_frame_at {
            at(next_frame_at)
        } else {
            draw_frame(app, &mut output)?;
            next_frame_at = Instant::now() + FRAME_INTERVAL;
            if app.ui().is_processing() { after(TICK_INTERVAL) } else { never() }
        };
        select_biased! {
            recv(events) -> event => {
                let Ok(event) = event else { return Ok(()) };
                handle_event(event, link, app, &mut output)?;
                // A key is echoed at once, unless more keys are waiting.
                if events.is_empty() {
                    next_frame_at = Instant::now();
                }
            }
            recv(link.updates) -> update => app.take(update.unwrap_or(Update::Closed), now()),
            recv(timer) -> _ => {}
        }
    }
    Ok(())
}

fn draw_frame(app: &mut App, output: &mut StdoutTerminal) -> io::Result<()> {
    let size = output.size()?;
    app.size = (size.width, size.height);
    output.draw(|frame| {
        if let Some(cursor) = app.draw(frame.buffer_mut(), now()) {
            frame.set_cursor_position(cursor);
        }
    })?;
    if app.take_bell() {
        terminal::write(terminal::BELL)?;
    }
    Ok(())
}

fn handle_event(
    event: Event,
    link: &Link,
    app: &mut App,
    output: &mut StdoutTerminal,
) -> io::Result<()> {
    match event {
        Event::Key(key) => {
            let intent = app.interpret(key, now());
            if intent == Intent::Suspend {
                return suspend(output);
            }
            for command in app.carry_out(intent, now()) {
                link.send(command);
            }
        }
        Event::Paste(text) => app.paste(&text),
        _ => {}
    }
    Ok(())
}

fn suspend(output: &mut StdoutTerminal) -> io::Result<()> {
    terminal::leave_alternate_screen()?;
    terminal::suspend()?;
    terminal::enter_alternate_screen()?;
    // A resize makes ratatui forget what it has drawn, so the next frame is drawn in full.
    output.resize(output.size()?.into())
}
