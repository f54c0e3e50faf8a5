//! The full-screen frontend. [`App`] needs no terminal, so scripts drive the very same code.

mod app;
mod composer;
mod draw;
mod input;
mod names;

use std::io;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, after, never, select_biased};
use praisonai_state::{Command, Update};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

pub use self::app::App;
pub use self::names::keys;
use crate::history::Typed;
use crate::repl::Options;
use crate::view::status;
use crate::{Link, now, terminal};

const FRAME: Duration = Duration::from_millis(16);
const TICK: Duration = Duration::from_millis(500);

/// Runs until the engine ends.
pub fn run(link: &Link, options: &Options) -> io::Result<()> {
    let guard = terminal::Guard::new()?;
    ratatui::crossterm::terminal::enable_raw_mode()?;
    terminal::set_fullscreen(true)?;
    let history =
        Typed::load(&options.history_file, options.saves, options.preferences.max_history as usize);
    let mut app =
        App::new(link.trace_id.clone(), link.catalog.clone(), options.preferences.clone(), history);
    let (sender, events) = crossbeam_channel::unbounded();
    std::thread::spawn(move || read(&sender));
    let shown = show(link, &mut app, &events);
    if !app.closed {
        link.send(Command::Shutdown);
        link.updates.iter().find(|update| matches!(update, Update::Closed));
    }
    drop(guard);
    status::farewell(app.ui())
        .filter(|_| options.saves)
        .map(|resume| terminal::write(&format!("{resume}\n")));
    shown
}

fn show(link: &Link, app: &mut App, events: &Receiver<Event>) -> io::Result<()> {
    let mut screen = Terminal::new(CrosstermBackend::new(io::BufWriter::new(io::stdout())))?;
    let (mut due, mut stale) = (Instant::now(), true);
    while !app.closed {
        if stale && Instant::now() >= due {
            app.size = screen.size().map(|size| (size.width, size.height))?;
            screen.draw(|frame| {
                app.draw(frame.buffer_mut(), now())
                    .into_iter()
                    .for_each(|cursor| frame.set_cursor_position(cursor))
            })?;
            app.take_bell().then(|| terminal::write("\x07")).transpose()?;
            (due, stale) = (Instant::now() + FRAME, false);
        }
        let wake = if stale {
            after(due.saturating_duration_since(Instant::now()))
        } else if !app.ui().is_processing() {
            never()
        } else {
            after(TICK)
        };
        select_biased! {
            recv(events) -> event => {
                match event {
                    Ok(Event::Key(KeyEvent { code: KeyCode::Char('z'), modifiers: KeyModifiers::CONTROL, .. })) => {
                        terminal::set_fullscreen(false).and_then(|()| terminal::suspend()).and_then(|()| terminal::set_fullscreen(true))?;
                        screen.resize(screen.size()?.into())?;
                    }
                    Ok(Event::Key(key)) => app.press(key, now()).into_iter().for_each(|command| link.send(command)),
                    Ok(Event::Paste(text)) => app.paste(&text, now()),
                    Ok(_) => {}
                    Err(_) => return Ok(()),
                }
                // A key is shown at once, unless more are waiting.
                due = if events.is_empty() { Instant::now() } else { due };
            }
            recv(link.updates) -> update => app.take(update.unwrap_or(Update::Closed), now()),
            recv(wake) -> _ => {}
        }
        stale = true;
    }
    Ok(())
}

/// Text that arrives at one stroke with a line break inside it is a paste, even if it is not marked as one.
fn read(events: &Sender<Event>) -> Option<()> {
    loop {
        let mut burst = vec![event::read().ok()?];
        while event::poll(Duration::ZERO).ok()? {
            burst.push(event::read().ok()?);
        }
        let letter = |event: &Event| match event.as_key_event()? {
            KeyEvent { code: KeyCode::Enter, modifiers: KeyModifiers::NONE, .. } => Some('\r'),
            KeyEvent { code: KeyCode::Char('j'), modifiers: KeyModifiers::CONTROL, .. } => {
                Some('\n')
            }
            KeyEvent { code: KeyCode::Tab, .. } => Some('\t'),
            key => key.code.as_char().filter(|_| (key.modifiers - KeyModifiers::SHIFT).is_empty()),
        };
        match burst
            .iter()
            .map(letter)
            .collect::<Option<String>>()
            .filter(|text| text.trim_end().contains(['\r', '\n']))
        {
            Some(text) => events.send(Event::Paste(text)).ok()?,
            None => burst.into_iter().try_for_each(|event| events.send(event)).ok()?,
        }
    }
}
