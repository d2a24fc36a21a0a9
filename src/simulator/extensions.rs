//! The interface through which the simulator calls runtime extensions.

use std::collections::BTreeMap;

use serde_json::Value;

use super::codes::EXTENSION_FAILED;
use crate::base::finding::{FieldPath, Finding, ObjectId, Owner, Place};
use crate::capi::wire;
use crate::capi::wire::{Hook, Status};
use crate::engine::hooks::Reply;
use crate::engine::runner::Parsed;

/// The extensions that a management cluster would have registered.
pub(crate) trait Extensions: Sync {
    /// May rewrite a class's `spec.patches`, in their v1beta2 shape, before use. An entry that
    /// keeps its name keeps its place in findings.
    fn adapt(&self, class: &ObjectId, patches: &mut Vec<Value>) -> Vec<Finding>;

    /// Calls `handler`, a full `<handler>.<ExtensionConfig>` name.
    ///
    /// An error finding in the reply means that the call failed. A finding about the request is
    /// moved to the class's patch entry.
    fn call(
        &self,
        hook: Hook,
        handler: &str,
        request: wire::BorrowedRequest,
        cluster: Option<&ClusterContext>,
    ) -> Reply;

    /// Returns the validator that holds the rules of the extension behind `generator`. It is
    /// returned only if those rules must run even when the class does not name the validator, and
    /// with that patch's own variables.
    fn rules_of(&self, _generator: &str) -> Option<String> {
        None
    }

    /// Called with each patch's validator and the unpatched request when patching cannot finish,
    /// so that one run still reports what the variables alone show.
    fn check_unpatched(
        &self,
        handler: &str,
        request: wire::BorrowedRequest,
        cluster: &ClusterContext,
    ) -> Vec<Finding>;
}

/// What is known of a Cluster offline, and never sent in a hook request.
pub(crate) struct ClusterContext {
    pub(crate) id: ObjectId,
    /// Whether each pool has a failure domain, from the topology or else from the class.
    pub(crate) failure_domains: BTreeMap<Owner, bool>,
    pub(crate) parsed: Parsed,
}

/// A handler that a class names.
#[derive(Clone, Debug)]
pub struct Handler {
    pub hook: Hook,
    pub name: String,
    pub settings: wire::Settings,
    /// The field of the class that holds the name.
    pub place: Place,
}

impl Handler {
    /// A request with neither variables nor items.
    pub fn request(&self) -> wire::BorrowedRequest<'static> {
        wire::BorrowedRequest {
            api_version: Some(wire::API_VERSION.to_owned()),
            kind: Some(format!("{}Request", self.hook.name())),
            settings: self.settings.clone(),
            ..wire::BorrowedRequest::default()
        }
    }

    /// The response, if the call succeeds. Otherwise `findings` gains an error.
    pub fn call(
        &self,
        extensions: &dyn Extensions,
        request: wire::BorrowedRequest,
        cluster: Option<&ClusterContext>,
        findings: &mut Vec<Finding>,
    ) -> Option<wire::Response> {
        let reply = extensions.call(self.hook, &self.name, request, cluster);
        let explained = reply.findings.iter().any(Finding::stops);
        findings.extend(reply.findings.into_iter().map(|found| self.adopt(found)));
        if explained {
            return None;
        }
        if reply.response.status == Status::Failure {
            let reason = match reply.response.message.as_str() {
                "" => "it gave no reason",
                message => message,
            };
            findings.push(self.failure(reason));
            return None;
        }
        Some(reply.response)
    }

    pub fn failure(&self, reason: &str) -> Finding {
        let message = format!("{} of {} failed: {reason}", self.hook.name(), self.name);
        EXTENSION_FAILED.at(self.place.clone(), message)
    }

    /// Moves a finding about a request to the patch entry that caused the call, because a request
    /// has no file to point to.
    pub fn adopt(&self, mut finding: Finding) -> Finding {
        if let Place::Request(field) = &finding.place {
            if !field.segments().is_empty() {
                finding.message = format!("{}: {}", finding.place, finding.message);
            }
            finding.place = self.place.clone();
        }
        finding
    }
}

/// The place that the caller turns into the class's patch entry.
pub(crate) fn patch_entry() -> Place {
    Place::Request(FieldPath::default())
}
