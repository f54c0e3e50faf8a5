//! What is found in commands. None is run.

use super::*;

/// Each operation, after its folders if they are not just the starting one.
fn operations(script: &Script) -> Vec<String> {
    let mut described = Vec::new();
    for Operation { action, folders } in &script.operations {
        let text = match action {
            Action::Run(invocation) => {
                let words = invocation.words.iter().chain(&invocation.input);
                words.map(|word| word.written.as_str()).collect::<Vec<_>>().join(" ")
            }
            Action::ReadFrom(path) => format!("< {}", path.value),
            Action::WriteTo(path) => format!("> {}", path.value),
            Action::Expand(_) => continue,
        };
        let folders: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
        described.push(if folders == [""] {
            text
        } else {
            format!("{}: {text}", folders.join(","))
        });
    }
    described
}

fn assert_understood(cases: &[(&str, &[&str])]) {
    for (command, expected) in cases {
        let script = Script::parse(command);
        assert_eq!(operations(&script), *expected, "{command}");
        assert!(script.understood, "{command}");
    }
}

#[test]
fn every_program_and_redirect_is_found() {
    assert_understood(&[
        ("ls -l # all", &["ls -l"]),
        ("a && b -F - <<'END'\nc\nEND", &["a", "b -F - <<\nc\nEND"]),
        ("a && b | c; (d)\n! e", &["a", "b", "c", "d", "e"]),
        ("echo \"$(date)\" <(ls)", &["echo \"$(date)\" <(ls)", "date", "ls"]),
        ("CI=1 make", &["CI=1 make"]),
        ("sort < in >> 'my out'", &["sort", "< in", "> my out"]),
        ("a && b > out", &["a", "b", "> out"]),
        ("make > /dev/null 2>&1", &["make"]),
        ("a \\\n  -l &&\\\nb", &["a -l", "b"]),
        ("a \"b$\" \"\\$c\" \\( {} {1..3}", &["a \"b$\" \"\\$c\" \\( {} {1..3}"]),
        ("a ${B} \"${C:-d}\" ${E%.*} ${#F}", &["a ${B} \"${C:-d}\" ${E%.*} ${#F}"]),
        ("export A=1; PATH=.; b=$(c)", &["export A=1", "PATH=.", "c"]),
    ]);
}

#[test]
fn loops_and_conditions_are_taken_apart() {
    assert_understood(&[
        ("until a; do b; done", &["a", "b"]),
        ("if [ -d . ]; then a; elif b; then c; else d; fi", &["[ -d . ]", "a", "b", "c", "d"]),
        ("[[ -f a && $? -eq 0 ]] || b", &["[[ -f a && $? -eq 0 ]]", "b"]),
        ("case $A in a|b*) c;; *) d;; esac", &["c", "d"]),
        ("while IFS= read -r line; do a; done < in", &["IFS= read -r line", "a", "< in"]),
        ("for f in a *.rs; do b \"$f\"; done", &["b a", "b *.rs"]),
        ("out=log; for f in a b; do c > $out/$f; done", &["c", "> log/a", "> log/b"]),
        ("for f in a; do b $f; done; for f in c; do b $f; done", &["b a", "b c"]),
    ]);
}

#[test]
fn a_here_document_is_part_of_the_command_that_reads_it() {
    assert_understood(&[
        ("cat > a <<'END'\n$(b)\nEND", &["cat <<\n$(b)\nEND", "> a"]),
        ("a; b <<-END | c\n\tx $(d)\n\tEND\ne", &["a", "b <<\n\tx $(d)\n\tEND", "c", "d", "e"]),
        ("a <<< 'b c'", &["a <<< 'b c'"]),
        ("{ a; b; } <<END\nEND", &["a <<\nEND", "b <<\nEND"]),
        ("a \"$(cat <<'END'\nIt's (b)\nEND\n)\"", &["a \"$(cat <<'END'\nIt's (b)\nEND\n)\""]),
    ]);
}

#[test]
fn a_change_of_folder_is_certain_only_along_a_chain_of_ands() {
    assert_understood(&[
        ("cd a && b | c > d", &["cd a", "a: b", "a: c", "a: > d"]),
        ("cd a > b && c", &["cd a", "> b", "a: c"]),
        ("cd a; b", &["cd a", ",a: b"]),
        ("cd a && b || c", &["cd a", "a: b", ",a: c"]),
        ("a || cd b && c", &["a", "cd b", ",b: c"]),
        ("(cd a && b) > c; d", &["cd a", "a: b", "> c", "d"]),
        ("cd a && { cd b && c; } > d", &["cd a", "a: cd b", "a/b: c", "a: > d"]),
    ]);
    for command in ["cd", "cd -", "cd $A", "pushd a", "builtin cd a", "while a; do cd b; done"] {
        assert!(Script::parse(command).is_lost, "{command}");
    }
}

#[test]
fn a_command_that_could_do_more_than_its_parts_is_not_understood() {
    for command in [
        "",
        "echo 'open",
        "$PROGRAM a",
        "for p in a; do $p; done",
        "for PATH in .; do a; done",
        "for f in a; do b $f; f=c; done",
        "a && f=b; c $f",
        "f=a & b $f",
        "f=$(a); b ${f%.c}",
        "read PATH",
        "printf -v PATH .",
        "a ${b@P}",
        "a ${b[c]}",
        "a ${b:c}",
        "a ${!b}",
        "a ${PATH:=.}",
        "a $((b))",
        "((a)); b",
        "[[ a -eq 1 ]]",
        "[ -v 'a[$(b)]' ]",
        "[ a > b ]",
        "a b\\\nc",
        "a \"$\\\n(b)\"",
        "a <<END\n`b`\nEND",
        "a <<END\nEN\\\nD\nb\nEND",
        "ls\u{a0}-l",
        "echo `echo 'a'`",
        &"a ".repeat(40_000),
    ] {
        assert!(!Script::parse(command).understood, "{command:.40}");
    }
}

#[test]
fn programs_are_found_even_where_the_whole_is_not_understood() {
    let cases: &[(&str, &[&str])] = &[
        ("f() { rm a; }", &["rm a"]),
        ("git > out push", &["git push", "> out"]),
        ("for p in git; do $p push; done", &["git push"]),
    ];
    for (command, expected) in cases {
        let script = Script::parse(command);
        assert_eq!(operations(&script), *expected);
        assert!(!script.understood && !script.hides_program, "{command}");
    }
}
