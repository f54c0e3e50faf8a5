//! Who gets a key while a question is open. In these tables, `…` is a pause and `⎘` pastes `y`.

use praisonai_state::event::{Preview, Question};
use praisonai_state::ui::{Approval, Run};
use praisonai_state::{Answer, Risk};

use super::menu::tests::FixedCatalog;
use super::*;
use crate::keymap::{EditingMode, Frontend};

fn asking(preview: Preview) -> Arc<UIStateModel> {
    let question = Question {
        call_id: CallId::new("call"),
        tool: "write_file".to_owned(),
        target: "a.txt".to_owned(),
        risk: Risk::High,
        preview,
        reason: None,
        patterns: vec!["write:a.txt".to_owned()],
        blanket: true,
        session: None,
        auto: true,
    };
    let approvals = vec![Arc::new(Approval { run_id: Run::default().id, question })];
    Arc::new(UIStateModel { approvals, running: vec![Run::default()], ..UIStateModel::default() })
}

/// What is sent, and what the draft holds in the end. The question appears at the `?`.
fn outcome(script: &str, preview: &Preview) -> (Vec<Command>, String) {
    let history = InputHistory::in_memory();
    let mut controls = Controls::new(
        TraceId::default(),
        Arc::new(FixedCatalog),
        Preferences::default(),
        history,
        Duration::ZERO,
    );
    let (mut sent, mut draft, mut now) = (Vec::new(), String::new(), Timestamp(10_000));
    for letter in script.chars() {
        now = now.after(Duration::from_millis(if letter == '…' { 600 } else { 100 }));
        let key = match letter {
            '⏎' => Key::Enter,
            '↓' => Key::Down,
            '↑' => Key::Up,
            '⎋' => Key::Esc,
            letter => Key::Char(letter),
        };
        let actions = match letter {
            '…' => Vec::new(),
            '?' => controls.follow(asking(preview.clone()), &[], now),
            '⎘' => controls.paste("y", now),
            _ => controls.press(
                key,
                Frontend::Repl(EditingMode::Emacs),
                Draft { before: &draft, after: "" },
                now,
            ),
        };
        for action in actions {
            match action {
                Action::Edit(Key::Char(letter)) => draft.push(letter),
                Action::Insert(text) => draft += &text,
                Action::Replace(text, _) => draft = text,
                Action::Send(command) => sent.push(command),
                other => panic!("{other:?}"),
            }
        }
        controls.note_draft(Draft { before: &draft, after: "" });
    }
    (sent, draft)
}

fn answer(answer: Answer) -> Vec<Command> {
    vec![Command::Answer { call_id: CallId::new("call"), answer }]
}

fn message(text: &str) -> Vec<Command> {
    vec![Command::Input { text: text.to_owned() }]
}

fn no(reason: &str) -> Vec<Command> {
    answer(Answer::Deny { reason: if reason.is_empty() { None } else { Some(reason.to_owned()) } })
}

#[test]
fn arrows_or_a_letter_choose_and_the_draft_comes_back() {
    let table = [
        ("?…⏎", answer(Answer::Once), ""),
        ("?…↓⏎", answer(Answer::Auto), ""),
        ("?…always⏎", answer(Answer::Always), ""),
        ("?…y…t⏎", answer(Answer::AlwaysTool), ""),
        ("?…yn⏎", no(""), ""),
        ("?⎋", no(""), ""),
        ("?…No, use tabs⏎", no("use tabs"), ""),
        ("?…↑too big⏎", no("too big"), ""),
        ("half?…y⏎", answer(Answer::Once), "half"),
        ("half?…↓⏎", answer(Answer::Once), "half"),
        ("half?…n why⏎", no("why"), "half"),
    ];
    for (script, sent, draft) in table {
        assert_eq!(outcome(script, &Preview::None), (sent, draft.to_owned()), "{script}");
    }
}

#[test]
fn someone_in_mid_sentence_never_answers() {
    let table = [
        ("sa?y⏎", message("say"), ""),
        ("?y⏎", message("y"), ""),
        ("?⏎⏎⏎⏎⏎⏎⏎⏎", vec![], ""),
        ("half?…⏎", vec![], "half"),
        ("the tes?…t⏎", message("the test"), ""),
        ("do ?…a⏎", message("do a"), ""),
        ("it ?…y…s⏎", message("it ys"), ""),
        ("it ?…was⏎", message("it was"), ""),
        ("say ?…yes⏎", message("say yes"), ""),
        ("so ?…no need⏎", message("so no need"), ""),
        ("?…yes and push⏎", message("yes and push"), ""),
        ("?…hello…⏎…⏎", message("hello"), ""),
        ("?…⎘…⏎", message("y"), ""),
        ("half?…⎘", vec![], "halfy"),
    ];
    for (script, sent, draft) in table {
        assert_eq!(outcome(script, &Preview::None), (sent, draft.to_owned()), "{script}");
    }
}

#[test]
fn the_models_own_question_takes_a_choice_or_words() {
    let preview = Preview::Choices { choices: vec!["red".to_owned(), "blue".to_owned()] };
    let reply = |text: &str| answer(Answer::Reply { text: text.to_owned() });
    let table = [
        ("?…↓⏎", reply("2")),
        ("?…2⏎", reply("2")),
        ("?…2 of⎘⏎", reply("2 ofy")),
        ("?…/cancel⏎", message("/cancel")),
        ("a?…⏎", vec![]),
        ("also ?…test it⏎", message("also test it")),
        ("a?…1⏎", reply("1")),
        ("a?…↑green⏎", reply("green")),
    ];
    for (script, sent) in table {
        assert_eq!(outcome(script, &preview).0, sent, "{script}");
    }
}
