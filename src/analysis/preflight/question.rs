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
    /// The check of the entity that this one reads. Skipping that check skips this one too.
    pub(crate) needs: Option<&'static Check>,
}

/// What a question is about.
#[derive(Clone)]
pub(crate) struct Subject {
    pub(crate) check: &'static Check,
    /// Such as `the image "ubuntu"`. A question is not asked again after a change if its words, its
    /// detail and its owner are the same as before.
    pub(crate) words: String,
    /// Whatever else the answer depends on. It is never shown.
    pub(crate) detail: String,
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
    /// It depends on an entity that has this fault, which another question reports.
    Depends(String),
    /// Prism Central has stopped answering, which is reported once for all questions.
    Lost(Failure),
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
            detail: String::new(),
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
            Self::Fault(fault) => Self::Depends(fault.message),
            other => other,
        }
    }
}

impl From<Failure> for Objection {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Unreachable(_) | Failure::Unauthorized | Failure::OutOfTime => {
                Self::Lost(failure)
            }
            Failure::TooManyCalls => Self::unchecked(failure.to_string()),
            _ => Self::unchecked(format!(
                "Prism Central gave no usable answer, because {failure}"
            )),
        }
    }
}
