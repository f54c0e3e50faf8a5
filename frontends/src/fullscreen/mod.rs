//! The full-screen frontend. [`App`] needs no terminal, so scripts drive the very same code.

mod app;
mod composer;
mod draw;
mod input;
mod names;

use std::io;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, after, at, never, select_biased};
use praisonai_state::Update;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

pub use self::app::App;
pub use self::names::keys;
use crate::repl::Options;
use crate::view::status;
use crate::{FRAME, Link, TICK, now, terminal};

type Screen = Terminal<CrosstermBackend<io::BufWriter<io::Stdout>>>;

/// Runs until the engine ends.
pub fn run(link: &Link, options: &Options) -> io::Result<()> {
    let guard = terminal::Guard::new()?;
    ratatui::crossterm::terminal::enable_raw_mode()?;
    terminal::set_fullscreen(true)?;
    let history = options.history();
    let mut app =
        App::new(link.trace_id.clone(), link.catalog.clone(), options.preferences.clone(), history);
    let (sender, events) = crossbeam_channel::unbounded();
    std::thread::spawn(move || read(&sender));
    let shown = show(link, &mut app, &events);
    if !app.closed {
        link.close();
    }
    drop(guard);
    // A terminal that has hung up cannot be told goodbye.
    terminal::write(&(status::farewell(app.ui(), options.saves) + "\n")).ok();
    shown
}

fn show(link: &Link, app: &mut App, events: &Receiver<Event>) -> io::Result<()> {
    let mut screen = Screen::new(CrosstermBackend::new(io::BufWriter::new(io::stdout())))?;
    let (mut due, mut stale) = (Instant::now(), true);
    while !app.closed {
        if stale && Instant::now() >= due {
            app.size = screen.size().map(|size| (size.width, size.height))?;
            screen.draw(|frame| {
                if let Some(cursor) = app.draw(frame.buffer_mut(), now()) {
                    frame.set_cursor_position(cursor);
                }
            })?;
            if app.take_bell() {
                terminal::write("\x07")?;
            }
            (due, stale) = (Instant::now() + FRAME, false);
        }
        let wake = if stale {
            at(due)
        } else if !app.ui().is_processing() {
            never()
        } else {
            after(TICK)
        };
        select_biased! {
            recv(events) -> event => {
                let Ok(event) = event else { return Ok(()) };
                handle(event, link, app, &mut screen)?;
                // A key is shown at once, unless more are waiting.
                if events.is_empty() {
                    due = Instant::now();
                }
            }
            recv(link.updates) -> update => app.take(update.unwrap_or(Update::Closed), now()),
            recv(wake) -> _ => {}
        }
        stale = true;
    }
    Ok(())
}

fn handle(event: Event, link: &Link, app: &mut App, screen: &mut Screen) -> io::Result<()> {
    match event {
        Event::Key(KeyEvent {
            code: KeyCode::Char('z'), modifiers: KeyModifiers::CONTROL, ..
        }) => {
            terminal::set_fullscreen(false)?;
            terminal::suspend()?;
            terminal::set_fullscreen(true)?;
            screen.resize(screen.size()?.into())?;
        }
        Event::Key(key) => app.press(key, now()).into_iter().for_each(|command| link.send(command)),
        Event::Paste(text) => app.paste(&text, now()),
        _ => {}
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
        let text: Option<String> = burst.iter().map(letter).collect();
        match text.filter(|text| text.trim_end().contains(['\r', '\n'])) {
            Some(text) => events.send(Event::Paste(text)).ok()?,
            None => burst.into_iter().try_for_each(|event| events.send(event)).ok()?,
        }
    }
}

/// The character that a key stands for in pasted text.
fn letter(event: &Event) -> Option<char> {
    let key = event.as_key_event()?;
    match (key.code, key.modifiers) {
        (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Tab, _) => Some('\t'),
        (code, held) => code.as_char().filter(|_| (held - KeyModifiers::SHIFT).is_empty()),
    }
}
