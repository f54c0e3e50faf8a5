//! The programs that only read, and the options with which they do more.

use super::sed;
use crate::permissions::judge::Word;

/// A program that reads only its input, the files that its arguments name, and what is under them.
struct Reader {
    names: &'static [&'static str],
    /// The short options with which it writes, runs a program, never ends, follows the links that
    /// it finds, or takes the names of files from a file.
    letters: &'static str,
    /// The long options that do so.
    options: &'static [&'static str],
}

const READERS: &[Reader] = &[
    Reader {
        names: &[
            "cat", "head", "nl", "rev", "cut", "paste", "comm", "cmp", "diff", "column", "fold",
            "od", "stat", "pwd", "realpath", "readlink", "which", "uniq", "type", "uname",
            "whoami", "id", "nproc",
        ],
        letters: "",
        options: &[],
    },
    Reader { names: &["ls", "du"], letters: "L", options: &["dereference", "files0-from"] },
    Reader { names: &["tail"], letters: "fF", options: &["follow"] },
    Reader { names: &["wc"], letters: "", options: &["files0-from"] },
    Reader {
        names: &["sort"],
        letters: "o",
        options: &["output", "compress-program", "files0-from"],
    },
    Reader { names: &["file"], letters: "fC", options: &["files-from", "compile"] },
    Reader { names: &["tree"], letters: "loR", options: &[] },
    Reader {
        names: &["md5sum", "sha1sum", "sha256sum", "shasum"],
        letters: "c",
        options: &["check"],
    },
    Reader {
        names: &["grep", "egrep", "fgrep"],
        letters: "RS",
        options: &["dereference-recursive"],
    },
    Reader {
        names: &["rg"],
        letters: "Lz",
        options: &["follow", "pre", "search-zip", "hostname-bin"],
    },
    Reader { names: &["fd"], letters: "LxX", options: &["follow", "exec", "exec-batch"] },
    Reader { names: &["jq"], letters: "fL", options: &["from-file", "library-path", "run-tests"] },
];
/// These open no file.
const PRINTERS: &[&str] = &["echo", "printf", "tr", "basename", "dirname"];
/// An argument of `find` that starts like one of these does more than look.
const FIND_ACTIONS: &[&str] =
    &["-L", "-follow", "-delete", "-exec", "-ok", "-fprint", "-fls", "-files0-from"];
/// With these, a filter of `jq` reads the environment or another file.
const JQ_SOURCES: &[&str] = &["env", "ENV", "import", "include", "modulemeta"];

pub(super) fn only_prints(program: &str) -> bool {
    PRINTERS.contains(&program)
}

/// Whether it tells nothing of what is in the files that it names.
pub(super) fn shows_only_names(program: &str) -> bool {
    matches!(program, "ls" | "stat" | "test" | "[" | "[[" | "realpath" | "readlink")
}

/// Whether it is a condition about a file, such as `test -f a`.
pub(super) fn tests_file(program: &str, arguments: &[Word]) -> bool {
    let is_test = |word: &Word| matches!(word.value.as_str(), "-e" | "-f" | "-d" | "-s" | "-L");
    matches!(program, "test" | "[" | "[[") && arguments.iter().any(is_test)
}

pub(super) fn only_reads(program: &str, arguments: &[Word]) -> bool {
    let values = || arguments.iter().map(|word| word.value.as_str());
    match program {
        "find" => {
            !values().any(|value| FIND_ACTIONS.iter().any(|action| value.starts_with(action)))
        }
        "sed" => sed::only_prints(arguments),
        // Its second file is the one that it writes.
        "uniq" if values().filter(|value| !value.starts_with('-')).count() > 1 => false,
        // It keeps what a pipe feeds it in a temporary file, which a read cannot make.
        "tac" => !arguments.is_empty() && !values().any(|value| value.starts_with('-')),
        "command" => matches!(values().next(), Some("-v" | "-V")),
        // With other arguments it sets the clock, or reads a file.
        "date" => values().all(|value| {
            value.starts_with('+')
                || value.starts_with("-I")
                || matches!(value, "-u" | "-R" | "--utc")
        }),
        "jq" if values().any(names_jq_source) => false,
        _ => {
            let Some(reader) = READERS.iter().find(|reader| reader.names.contains(&program)) else {
                return only_prints(program);
            };
            !values().any(|value| is_among(value, reader.letters, reader.options))
        }
    }
}

/// Whether an argument holds one of these short options, or is one of the long ones. Most programs
/// accept the start of a long option for the whole.
pub(in crate::permissions) fn is_among(argument: &str, letters: &str, options: &[&str]) -> bool {
    match argument.strip_prefix("--") {
        Some(option) => {
            let name = option.split('=').next().unwrap_or_default();
            !name.is_empty() && options.iter().any(|option| option.starts_with(name))
        }
        None => argument.starts_with('-') && argument.contains(|c| letters.contains(c)),
    }
}

/// Whether the argument at `index` is certainly no file, although it may look like one.
pub(super) fn takes_as_text(program: &str, arguments: &[Word], index: usize) -> bool {
    let value = arguments[index].value.as_str();
    let before = &arguments[..index];
    let previous = before.last().map_or("", |word| word.value.as_str());
    match program {
        "grep" | "egrep" | "fgrep" | "rg" => {
            let has_other_pattern = arguments
                .iter()
                .any(|word| is_among(&word.value, "ef", &["regexp", "file", "files"]));
            let is_first_operand = !value.starts_with('-')
                && before.iter().all(|word| {
                    word.value.starts_with('-') && word.value != "--" && word.value != "-"
                });
            let may_be_value = previous.starts_with("--") && !previous.contains('=');
            is_first_operand && !has_other_pattern && !may_be_value
        }
        "sed" => sed::scripts(arguments).contains(&index),
        "jq" => before.iter().all(|word| matches!(word.value.as_str(), "-r" | "-c" | "-e" | "-s")),
        "cut" => value == "-d/",
        "sort" => value == "-t/",
        _ => only_prints(program),
    }
}

fn names_jq_source(filter: &str) -> bool {
    // After a dot, a name is that of a field.
    let mut names = filter.split(|c: char| !c.is_alphanumeric() && c != '.' && c != '_');
    names.any(|name| JQ_SOURCES.contains(&name.split('.').next().unwrap_or_default()))
}
