//! The `praisonai` binary: a command line over the library, which it uses as any program would.

mod cli;
mod start;

use std::process::ExitCode;

use praisonai::Environment;

fn main() -> ExitCode {
    if cfg!(panic = "abort") {
        start::exit_on_panic();
    }
    start::grow_heaps_in_large_steps();
    let as_usual = || {
        if cli::may_send_at_once() {
            start::prepare_for_request();
        }
        cli::run(cli::Cli::read(), &Environment::from_process())
    };
    match cli::helper::run().unwrap_or_else(as_usual) {
        Ok(code) => code,
        Err(error) => cli::console::fail(&error),
    }
}
