//! The settings of a group of machines: how a topology overrides its class, and what the webhooks
//! refuse in either.

use serde_json::Value;

use super::api::{HealthCheck, Machines, Metadata, Report, check_label_key};
use super::codes::WEBHOOK_REFUSAL;
use crate::base::finding::FieldPath;
use crate::base::json;

/// The conditions that a MachineHealthCheck sets itself, or that sum up others.
const RESERVED_CONDITIONS: [&str; 5] = [
    "Ready",
    "Available",
    "HealthCheckSucceeded",
    "OwnerRemediated",
    "ExternallyRemediated",
];

impl Metadata {
    /// These labels and annotations, and those of `base` that they do not set.
    pub fn over(&self, base: &Self) -> Self {
        let mut merged = base.clone();
        merged.labels.extend(self.labels.clone());
        merged.annotations.extend(self.annotations.clone());
        merged
    }
}

impl HealthCheck {
    pub fn is_defined(&self) -> bool {
        self.checks.is_some() || self.remediation.is_some()
    }

    pub fn max_in_flight(&self) -> Option<&Value> {
        self.remediation.as_ref()?.get("maxInFlight")
    }
}

impl Machines {
    pub fn has_failure_domain(&self) -> bool {
        let listed = self.failure_domains.as_ref();
        self.failure_domain.is_some() || listed.is_some_and(|domains| !domains.is_empty())
    }

    /// The settings that take effect when a topology holds these and its class holds `class`.
    ///
    /// Metadata and timeouts are merged key by key. A rollout or a health check is replaced whole.
    pub fn over(&self, class: &Self) -> Self {
        fn either<T: Clone>(topology: Option<&T>, class: Option<&T>) -> Option<T> {
            topology.or(class).cloned()
        }
        let mut deletion = class.deletion.clone();
        deletion.extend(self.deletion.clone());

        let (own, inherited) = (&self.health_check, &class.health_check);
        let mut health_check = if own.is_defined() { own } else { inherited }.clone();
        health_check.enabled = own.enabled;
        if let Some(limit) = either(own.max_in_flight(), inherited.max_in_flight()) {
            json::set(
                health_check.remediation.get_or_insert_default(),
                "maxInFlight",
                limit,
            );
        }
        Self {
            metadata: self.metadata.over(&class.metadata),
            replicas: self.replicas,
            failure_domain: either(self.failure_domain.as_ref(), class.failure_domain.as_ref()),
            failure_domains: either(
                self.failure_domains.as_ref(),
                class.failure_domains.as_ref(),
            ),
            min_ready_seconds: self.min_ready_seconds.or(class.min_ready_seconds),
            deletion,
            readiness_gates: either(
                self.readiness_gates.as_ref(),
                class.readiness_gates.as_ref(),
            ),
            taints: either(self.taints.as_ref(), class.taints.as_ref()),
            rollout: either(self.rollout.as_ref(), class.rollout.as_ref()),
            health_check,
        }
    }

    /// Checks the settings of the entry at `entry`.
    pub fn check(&self, entry: &FieldPath, report: &mut Report) {
        let at = |field: &str| entry.clone().join(field);
        for violation in self.metadata.check() {
            report.add_violation(&WEBHOOK_REFUSAL, &at("metadata"), violation);
        }
        for (index, taint) in self.taints.iter().flatten().enumerate() {
            if let Some(fault) = check_taint(json::text_at(taint, "key")) {
                report.refuse(at("taints").index(index).key("key"), fault);
            }
        }

        let none = Value::Null;
        let rolling = &self.rollout.as_ref().unwrap_or(&none)["strategy"]["rollingUpdate"];
        let checks = self.health_check.checks.as_ref().unwrap_or(&none);
        let remediation = self.health_check.remediation.as_ref().unwrap_or(&none);
        let amounts = [
            ("rollout.strategy.rollingUpdate", rolling, "maxSurge"),
            ("rollout.strategy.rollingUpdate", rolling, "maxUnavailable"),
            ("healthCheck.remediation", remediation, "maxInFlight"),
            (
                "healthCheck.remediation",
                remediation,
                "triggerIf.unhealthyLessThanOrEqualTo",
            ),
        ];
        for (parent, settings, field) in amounts {
            let text = json::get(settings, field).and_then(Value::as_str);
            if text.is_some_and(|text| !is_percentage(text)) {
                let message = "must be a number without quotes, or a percentage such as \"40%\"";
                report.refuse_field(at(parent).join(field), message);
            }
        }
        if rolling["maxSurge"] == 0 && rolling["maxUnavailable"] == 0 {
            let message = "maxSurge and maxUnavailable cannot both be 0, or no machine is replaced";
            report.refuse(at("rollout.strategy.rollingUpdate"), message);
        }
        let startup = checks["nodeStartupTimeoutSeconds"].as_i64();
        if startup.is_some_and(|seconds| seconds != 0 && seconds < 30) {
            let message = "must be at least 30 seconds, or 0 to turn the check off";
            report.refuse_field(at("healthCheck.checks.nodeStartupTimeoutSeconds"), message);
        }
        let conditions = checks["unhealthyMachineConditions"].as_array();
        for (index, condition) in conditions.into_iter().flatten().enumerate() {
            let kind = json::text_at(condition, "type");
            if RESERVED_CONDITIONS.contains(&kind) {
                let field = at("healthCheck.checks.unhealthyMachineConditions").index(index);
                report.refuse(
                    field.key("type"),
                    format!("a health check cannot watch {kind}"),
                );
            }
        }
    }
}

fn is_percentage(text: &str) -> bool {
    text.strip_suffix('%')
        .is_some_and(|number| number.parse::<i64>().is_ok())
}

pub fn check_taint(key: &str) -> Option<String> {
    let is_reserved = match key {
        "node.kubernetes.io/out-of-service" => false,
        "node.cluster.x-k8s.io/uninitialized"
        | "node.cluster.x-k8s.io/outdated-revision"
        | "node-role.kubernetes.io/master" => true,

        _ => ["node.kubernetes.io/", "node.cloudprovider.kubernetes.io/"]
            .iter()
            .any(|prefix| key.starts_with(prefix)),
    };
    let reserved = is_reserved.then(|| format!("the taint {key} is reserved"));
    reserved.or_else(|| check_label_key(key))
}
