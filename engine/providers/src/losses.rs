//! Tells the user what a request went without, in order to be accepted.

use praisonai_state::{Attachment, Message};

use crate::schema::Simplicity;
use crate::wire::Outgoing;

/// One sentence for each loss. The same loss gives the same words, so that it can be told once.
pub(crate) fn of(sent: Outgoing<'_>) -> Vec<String> {
    let Outgoing { request, quirks, .. } = sent;
    let mut losses = Vec::new();
    if request.parameters.temperature.is_some() && quirks.no_temperature {
        losses.push("takes no temperature, so none is sent.".to_owned());
    }
    match (request.parameters.reasoning, sent.effort()) {
        (None, Some(_)) => losses.push(
            "cannot both think and use tools at this endpoint, so it does not think.".to_owned(),
        ),
        (Some(_), None) => losses.push("takes no reasoning effort, so none is sent.".to_owned()),
        (Some(wanted), Some(taken)) if wanted != taken => {
            losses.push(format!("does not take the effort {wanted}, so it is asked for {taken}."));
        }
        _ => {}
    }
    if quirks.no_tools && !request.tools.is_empty() {
        losses.push("cannot use tools, so it can only talk.".to_owned());
    }
    for tool in
        request.tools.iter().filter(|tool| sent.simplicity(&tool.name) == Simplicity::LeftOut)
    {
        losses.push(format!("refuses the tool {}, so it goes without it.", tool.name));
    }
    if quirks.calls_in_words {
        losses
            .push("refuses earlier calls as they are, so it is told of them in words.".to_owned());
    }
    losses.extend(withheld_results(sent).into_iter().map(|subject| {
        format!("is not shown the result of {subject}, which its provider refuses.")
    }));
    let why = if quirks.no_images { "takes no images" } else { "has refused an image" };
    losses.extend(
        hidden_images(sent).into_iter().map(|name| format!("{why}, so it is not shown {name}.")),
    );
    losses.into_iter().map(|loss| format!("{} {loss}", request.model)).collect()
}

fn withheld_results(sent: Outgoing<'_>) -> Vec<String> {
    let mut subjects = Vec::new();
    if sent.quirks.refused_results.is_empty() {
        return subjects;
    }
    for message in &sent.request.messages {
        if let Message::Assistant(step) = message {
            let withheld = step.results().filter(|(_, _, content)| sent.withholds(content));
            subjects.extend(withheld.map(|(call, ..)| call.subject()));
        }
    }
    subjects
}

fn hidden_images(sent: Outgoing<'_>) -> Vec<String> {
    let mut names = Vec::new();
    if !sent.hides_any_image() {
        return names;
    }
    for message in &sent.request.messages {
        match message {
            Message::User(user) => {
                for attachment in user.input.iter().flat_map(|input| &input.attachments) {
                    if let Attachment::Image { name, data, .. } = attachment
                        && sent.hides(data)
                    {
                        names.push(name.clone());
                    }
                }
            }
            Message::Assistant(step) => {
                for (call, _) in step.calls() {
                    if step.images_of(call).iter().any(|image| sent.hides(&image.data)) {
                        names.push(call.subject());
                    }
                }
            }
        }
    }
    names
}
