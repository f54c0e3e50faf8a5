//! The `praisonai` binary: a command line over the library, which it uses as any program would.

mod cli;

use std::process::ExitCode;

use praisonai::Environment;

/// What a Rust program that has unwound from a panic exits with.
const PANICKED: i32 = 101;

fn main() -> ExitCode {
    if cfg!(panic = "abort") {
        exit_on_panic();
    }
    let as_usual = || cli::run(cli::Cli::read(), &Environment::from_process());
    match cli::helper::run().unwrap_or_else(as_usual) {
        Ok(code) => code,
        Err(error) => cli::console::fail(&error),
    }
}

/// An abort could leave a core dump, with the user's keys in it.
fn exit_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(PANICKED);
    }));
}
