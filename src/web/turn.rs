//! One answer or refusal as the page shows it, with its sources and its feedback form.

use askama::Template;

use super::{WebError, markdown, page};
use crate::answer::Answer;
use crate::config::EngineKind;
use crate::service::{Asked, Service};

#[derive(Template)]
#[template(path = "turn.html")]
pub struct Turn<'a> {
    asked: &'a Asked,
    answer: &'a Answer,
    /// Cleaned HTML; empty for a refusal.
    body: String,
    /// Cleaned HTML.
    escalation: Option<String>,
    /// The engine that the service runs, which is not the one that answers a shared link.
    engine: EngineKind,
}

impl Turn<'_> {
    pub fn render(service: &Service, asked: &Asked) -> Result<String, WebError> {
        let (library, answer) = (&service.library, &asked.answer);
        let escalation = service.root.config.escalation.as_deref().filter(|_| answer.not_in_kb);
        let turn = Turn {
            asked,
            answer,
            body: if answer.not_in_kb {
                String::new()
            } else {
                markdown::answer(library, &answer.answer, &answer.sources)
            },
            escalation: escalation.map(|line| markdown::answer(library, line, &[])),
            engine: service.engine.kind(),
        };
        Ok(page(&turn)?.0)
    }

    fn is_written(&self) -> bool {
        self.answer.engine != EngineKind::Local
    }
}

#[derive(Template)]
#[template(path = "meanwhile.html")]
struct Meanwhile<'a> {
    local: &'a Answer,
    /// Cleaned HTML.
    quote: Option<String>,
}

/// What to read while a model works. The local engine's refusal is no verdict yet, and is not shown as one.
pub fn meanwhile(service: &Service, local: &Answer) -> Result<String, WebError> {
    let quote = (!local.not_in_kb).then(|| markdown::answer(&service.library, &local.answer, &local.sources));
    Ok(page(&Meanwhile { local, quote })?.0)
}

/// The shareable address of a masked question. With `id`, it shows that very answer for as long as it holds.
pub fn address(question: &str, id: Option<&str>) -> String {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query.append_pair("q", question).extend_pairs(id.map(|id| ("id", id)));
    format!("/?{}", query.finish())
}
