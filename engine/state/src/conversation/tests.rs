use super::*;
use crate::event::Compacted;

/// Each turn is a question and an answer of about 100 tokens.
fn turns(count: usize) -> Conversation {
    let mut conversation = Conversation::default();
    for number in 0..count {
        conversation.push_user(Arc::new(Input::new(format!("question {number}"))));
        conversation.push_step(Step::new("m".into(), vec![Part::text("x".repeat(400))]));
    }
    conversation
}

fn add_call(conversation: &mut Conversation, id: &str, result: Option<String>) {
    let id = CallId::new(id);
    let call = Call { id: id.clone(), name: "read_file".into(), ..Call::default() };
    conversation.push_step(Step::new("m".into(), vec![Part::Call(call)]));
    if let Some(content) = result {
        conversation.advance_call(
            &id,
            CallProgress::Done {
                outcome: Outcome::Ok,
                content,
                seen: Vec::new(),
                images: Vec::new(),
            },
        );
    }
}

#[test]
fn a_compaction_keeps_as_many_of_the_last_four_messages_as_fit() {
    for (room, keep_from) in [(1000, 8), (215, 9), (120, 10), (1, 11)] {
        let plan = turns(6).plan_compaction(room, 10_000).unwrap();
        assert_eq!((plan.keep_from, plan.shorten_to), (keep_from, None), "room for {room}");
    }
}

#[test]
fn a_short_conversation_has_nothing_to_compact() {
    assert_eq!(turns(0).plan_compaction(1000, 10_000), None);
    assert_eq!(turns(1).plan_compaction(1000, 10_000), None);
}

#[test]
fn a_cut_inside_a_turn_keeps_the_question_that_is_being_answered() {
    let mut conversation = turns(1);
    conversation.push_user(Arc::new(Input::new("the task")));
    add_call(&mut conversation, "a", Some("old".into()));
    add_call(&mut conversation, "b", Some("new".into()));
    let compaction = Compacted {
        summary: "notes".into(),
        keep_from: 4,
        shorten_to: None,
        ..Compacted::default()
    };
    let messages = conversation.compacted(&compaction).messages();
    let [Message::User(user), Message::Assistant(step)] = messages.as_slice() else {
        panic!("{messages:?}");
    };
    assert_eq!(
        user.text,
        "<system-note>\n[Previous conversation summary]: notes\n</system-note>\n\nthe task"
    );
    assert!(step.rebased);
    assert_eq!(step.results().next().unwrap().2, "new");
}

#[test]
fn one_huge_result_is_shortened_with_no_summary() {
    let mut conversation = Conversation::default();
    conversation.push_user(Arc::new(Input::new("read it")));
    add_call(&mut conversation, "a", Some(format!("start{}end", "x".repeat(100_000))));
    let plan = conversation.plan_compaction(1000, 2000).unwrap();
    assert_eq!((plan.keep_from, plan.shorten_to), (0, Some(2000)));

    let compacted = conversation.compacted(&plan);
    let result = compacted.steps().next().unwrap().results().next().unwrap().2;
    assert!(result.starts_with("start") && result.ends_with("end") && result.len() < 2200);
}

#[test]
fn every_call_has_a_result_however_far_it_came() {
    let mut conversation = Conversation::default();
    add_call(&mut conversation, "waiting", None);
    add_call(&mut conversation, "blank", Some(" ".into()));
    add_call(&mut conversation, "started", None);
    conversation
        .advance_call(&CallId::new("started"), CallProgress::Started { target: "a".into() });
    let results: Vec<_> = conversation.steps().flat_map(|step| step.results()).collect();
    let outcomes: Vec<_> = results.iter().map(|(_, outcome, _)| *outcome).collect();
    assert_eq!(outcomes, [Outcome::NotRun, Outcome::Ok, Outcome::Interrupted]);
    assert_eq!(results[1].2, "(no output)");
}

#[test]
fn the_providers_count_corrects_the_estimate_unless_it_is_far_too_low() {
    let estimate = turns(3).tokens();
    for (counted, expected) in [(0, estimate), (500, 500), (estimate / 4, estimate)] {
        let mut conversation = turns(3);
        conversation.measure(counted);
        assert_eq!(conversation.tokens(), expected, "counted {counted}");
    }
}

#[test]
fn an_outline_carries_an_earlier_summary_on() {
    let compaction = Compacted {
        summary: "earlier".into(),
        keep_from: 2,
        shorten_to: None,
        ..Compacted::default()
    };
    let outline = turns(2).compacted(&compaction).outline(2, 1000);
    assert_eq!(outline, "earlier\n- The user asked: question 1");
}
