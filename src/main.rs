//! The `praisonai` binary: a command line over the library, which it uses as any program would.

mod cli;

use std::process::ExitCode;

use praisonai::Environment;

fn main() -> ExitCode {
    let as_usual = || cli::run(cli::Cli::read(), &Environment::from_process());
    match cli::helper::run().unwrap_or_else(as_usual) {
        Ok(code) => code,
        Err(error) => cli::console::fail(&error),
    }
}
