//! The shape that all checks share. A check turns a Cluster into questions, and each question gets
//! one answer.

use std::sync::Arc;

use futures::future::BoxFuture;

use super::site::Origin;
use crate::base::finding::{Code, Owner};
use crate::clients::fence::Failure;
use crate::clients::prism::Prism;

pub(crate) struct Check {
    /// What the summary calls one of its questions.
    pub(crate) noun: &'static str,
    /// Skipping the first code skips the check. Skipping another only hides its findings.
    pub(crate) codes: &'static [&'static Code],
    /// The name that skips it in CAREN's annotation.
    pub(crate) caren: Option<&'static str>,
}

/// What a question is about.
#[derive(Clone)]
pub(crate) struct Subject {
    pub(crate) check: &'static Check,
    /// Such as `the image "ubuntu"`. It has all that the answer depends on, so a question whose
    /// words were there before a change is not asked again.
    pub(crate) words: String,
    pub(crate) origin: Origin,
    pub(crate) owner: Owner,
}

pub(crate) type Answer = Result<(), Objection>;

#[derive(Clone)]
pub(crate) enum Objection {
    Fault(Fault),
    /// There is no definite answer.
    Unchecked {
        reason: String,
        help: Option<String>,
    },
    /// It depends on an entity that is not found, which another question reports.
    Depends,
}

#[derive(Clone)]
pub(crate) struct Fault {
    pub(crate) code: &'static Code,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
}

/// A question for Prism Central.
pub(crate) struct Question {
    pub(crate) subject: Subject,
    pub(crate) ask: Box<dyn FnOnce(Arc<Prism>) -> BoxFuture<'static, Answer> + Send>,
}

impl Check {
    pub(crate) fn subject(&'static self, words: String, origin: &Origin, owner: &Owner) -> Subject {
        Subject {
            check: self,
            words,
            origin: origin.clone(),
            owner: owner.clone(),
        }
    }
}

impl Subject {
    pub(crate) fn asking<F: Future<Output = Answer> + Send + 'static>(
        self,
        ask: impl FnOnce(Arc<Prism>) -> F + Send + 'static,
    ) -> Question {
        Question {
            subject: self,
            ask: Box::new(|prism| Box::pin(ask(prism))),
        }
    }
}

impl Objection {
    pub(crate) fn fault(code: &'static Code, message: String) -> Self {
        let help = None;
        Self::Fault(Fault {
            code,
            message,
            help,
        })
    }

    pub(crate) fn unchecked(reason: impl Into<String>) -> Self {
        let (reason, help) = (reason.into(), None);
        Self::Unchecked { reason, help }
    }

    pub(crate) fn help(mut self, text: impl Into<Option<String>>) -> Self {
        if let Self::Fault(Fault { help, .. }) | Self::Unchecked { help, .. } = &mut self {
            *help = text.into();
        }
        self
    }

    /// For a question that only needs the entity, and leaves its faults to the check of its own.
    pub(crate) fn of_dependency(self) -> Self {
        match self {
            Self::Fault(_) => Self::Depends,
            other => other,
        }
    }
}

impl From<Failure> for Objection {
    fn from(failure: Failure) -> Self {
        Self::unchecked(match failure {
            Failure::OutOfTime | Failure::TooManyCalls => failure.to_string(),
            _ => format!("Prism Central gave no usable answer, because {failure}"),
        })
    }
}
