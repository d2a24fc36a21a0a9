//! The two objects that describe managed etcd.

use serde_json::{Value, json};

use crate::base::finding::{Finding, Place};
use crate::base::scalars::fingerprint;
use crate::capi::kind::Kind;
use crate::engine::etcd::{self, Machines};
use crate::engine::variables::ClusterBuiltin;
use crate::engine::variables::etcd::MEMBER_LABEL;
use crate::resources::plan::{Observed, Subject, Verb, Write};
use crate::resources::secrets;

pub(in crate::resources::plan) struct Objects {
    /// The template's name, whose hash also covers the bootstrap settings. A Machine is therefore
    /// up to date exactly if it was created from a template with this name, and our controller need
    /// check nothing else.
    pub(super) template_name: String,
    pub(super) replicas: usize,
    /// Where the variable is set.
    pub(super) place: Place,
    cluster: ClusterBuiltin,
    machine: Value,
    bootstrap: Value,
}

impl Objects {
    pub(super) fn of(cluster: &ClusterBuiltin, machines: &Machines) -> Self {
        let (machine, bootstrap) = (machines.machine.clone(), machines.bootstrap.clone());
        let hash = fingerprint(json!([machine, bootstrap]).to_string().as_bytes());
        Self {
            template_name: format!("{}-{hash}", etcd::name(&cluster.name)),
            replicas: machines.replicas.try_into().unwrap_or_default(),
            place: machines.place(""),
            cluster: cluster.clone(),
            machine,
            bootstrap,
        }
    }

    /// Whether a template has the wanted content. Its name may have a suffix.
    pub(super) fn is_template(&self, name: &str) -> bool {
        name.starts_with(&self.template_name)
    }

    pub(super) fn template(&self, name: &str) -> Value {
        let spec = json!({"template": {"spec": self.machine}});
        self.object(Kind::NUTANIX_TEMPLATE, name, &spec)
    }

    pub(super) fn etcdadm_cluster(&self) -> Value {
        let spec = self.spec(&self.template_name, self.replicas);
        self.object(
            Kind::ETCDADM_CLUSTER,
            &etcd::name(&self.cluster.name),
            &spec,
        )
    }

    /// The EtcdadmCluster's `spec`.
    pub(super) fn spec(&self, template: &str, replicas: usize) -> Value {
        json!({
            "replicas": replicas,
            "infrastructureTemplate": {
                "apiVersion": Kind::NUTANIX_TEMPLATE.api_versions.first(),
                "kind": Kind::NUTANIX_TEMPLATE.name,
                "namespace": self.cluster.namespace,
                "name": template,
            },
            "etcdadmConfigSpec": self.bootstrap,
        })
    }

    /// A template's `spec` never changes, so an existing template is only adopted.
    pub(super) fn ensure_template(
        &self,
        subject: &Subject,
        observed: &Observed,
        name: &str,
    ) -> Result<Option<Write>, Finding> {
        let wanted = self.template(name);
        let Some(existing) = observed.get(Kind::NUTANIX_TEMPLATE, name) else {
            return Ok(Some(Write::make(Verb::Create, wanted, subject.object)));
        };
        subject.claim(existing)?;
        Ok(Write::adopt(existing, &wanted, subject.object))
    }

    fn object(&self, kind: Kind, name: &str, spec: &Value) -> Value {
        let mut metadata = secrets::metadata(&self.cluster, name);
        let label = json!({"labels": {MEMBER_LABEL: etcd::name(&self.cluster.name)}});
        json_patch::merge(&mut metadata, &label);
        let api_version = kind.api_versions.first();
        json!({"apiVersion": api_version, "kind": kind.name, "metadata": metadata, "spec": spec})
    }
}
