//! Asks the linker for a smaller binary that starts sooner, as far as it and the C library allow.
#![allow(clippy::print_stdout, reason = "cargo takes its orders from stdout")]

use std::env::var;
use std::path::Path;
use std::process::Command;

/// Saves 1 MiB.
const PACK_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";
const FIRST_GLIBC_TO_READ_THEM: (u32, u32) = (2, 36);
/// Keeps one copy of functions whose code is the same. GNU ld does not know this flag.
const FOLD_FUNCTIONS: &str = "-Wl,--icf=all";
/// A release never unwinds, and has no symbols for a backtrace. Saves 2 MiB.
const DROP_UNWIND_TABLES: &str =
    "SECTIONS { /DISCARD/ : { *(.eh_frame) *(.gcc_except_table*) } } INSERT AFTER .text;";
/// What the standard library wants of libgcc. Without those tables it has nothing to do, and loading
/// it is a fortieth of a start. If one is missing here, the library is merely loaded after all.
const UNWINDER: &str = "Backtrace FindEnclosingFunction GetCFA GetDataRelBase GetIP GetIPInfo \
    GetLanguageSpecificData GetRegionStart GetTextRelBase Resume SetGR SetIP";
/// How the names of the functions that a start runs begin. `scripts/startup_functions.py` writes it.
const STARTUP_FUNCTIONS: &str = include_str!("startup-functions.txt");

fn glibc() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&output).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// Links an empty program with `flag`, and otherwise as cargo links ours.
fn linker_takes(flag: &str) -> Option<bool> {
    let source = Path::new(&var("OUT_DIR").ok()?).join("empty.rs");
    std::fs::write(&source, "fn main() {}").ok()?;
    let mut rustc = Command::new(var("RUSTC").ok()?);
    rustc.arg(&source).arg("-o").arg(source.with_extension("")).arg(format!("-Clink-arg={flag}"));
    rustc.args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS").ok()?.split_terminator('\x1f'));
    Some(rustc.output().ok()?.status.success())
}

/// Writes a linker script that puts those functions side by side and drops the tables for unwinding,
/// and gives the flag that names it. Zig takes only one script.
fn linker_script() -> Option<String> {
    let patterns = |start| format!(".text.{start}* .text.unlikely.{start}*\n");
    let group =
        |starts: &'static str| format!("*({})", starts.lines().map(patterns).collect::<String>());
    let sections: String = STARTUP_FUNCTIONS.split("\n\n").map(group).collect();
    let gather = format!("SECTIONS {{ .text.startup : {{ {sections} }} }} INSERT BEFORE .text;");
    let script = Path::new(&var("OUT_DIR").ok()?).join("release.ld");
    std::fs::write(&script, format!("{gather}\n{DROP_UNWIND_TABLES}\n")).ok()?;
    Some(format!("-Wl,-T,{}", script.to_str()?))
}

/// The flag that has `_fini`, glibc's empty function, stand in for the unwinder. A backtrace is then empty.
fn no_unwinder() -> String {
    let stand_in = |name| format!(",--defsym=_Unwind_{name}=_fini");
    format!("-Wl{}", UNWINDER.split_whitespace().map(stand_in).collect::<String>())
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if var("HOST") != var("TARGET") {
        return;
    }
    // Another linker, such as zig, is there to build for another C library than this machine's.
    if var("RUSTC_LINKER").is_err() && glibc() >= Some(FIRST_GLIBC_TO_READ_THEM) {
        println!("cargo::rustc-link-arg-bins={PACK_RELOCATIONS}");
    }
    if var("PROFILE").as_deref() == Ok("release") {
        for flag in linker_script().into_iter().chain([FOLD_FUNCTIONS.to_owned(), no_unwinder()]) {
            if linker_takes(&flag) == Some(true) {
                println!("cargo::rustc-link-arg-bins={flag}");
            }
        }
    }
}
