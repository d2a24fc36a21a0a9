//! Creates etcd, or abandons it. Neither happens once a control plane may have stored anything.

use serde_json::Value;

use super::control_plane::ControlPlane;
use super::members::{self, Etcd, has_etcdadm_owner};
use super::objects::Objects;
use super::{endpoints, etcdadm_cluster, join};
use crate::base::finding::{Code, Finding};
use crate::capi::Object;
use crate::capi::kind::Kind;
use crate::capi::labels::CLUSTER_NAME_LABEL;
use crate::engine::etcd;
use crate::engine::variables::etcd::Published;
use crate::resources::plan::{Observed, Subject, Verb, Write};

pub(in crate::resources::plan) const NOT_INSTALLED: Code = Code::error(
    "etcdadm-not-installed",
    "A Cluster has `etcd.managed`, and the management cluster lacks etcdadm-controller or \
     etcdadm-bootstrap-provider. The Cluster waits, and continues automatically once they are \
     installed.",
);

pub(in crate::resources::plan) const LOST: Code = Code::error(
    "etcd-missing",
    "A Cluster has `etcd.managed` and its control plane has started, but its EtcdadmCluster is \
     missing. Either the EtcdadmCluster was deleted or has not been restored yet, or the variable \
     was added later. topopatch does not create a new one, because the API servers would move to \
     an empty etcd.",
);

const PROVIDERS: [(Kind, &str); 2] = [
    (Kind::ETCDADM_CLUSTER, "github.com/aws/etcdadm-controller"),
    (
        Kind::ETCDADM_CONFIG,
        "github.com/aws/etcdadm-bootstrap-provider",
    ),
];

/// Creates etcd for a Cluster that has no usable EtcdadmCluster.
pub(super) fn create(
    subject: &Subject,
    observed: &Observed,
    wanted: &Objects,
    control_plane: &ControlPlane,
) -> Result<Vec<Write>, Finding> {
    let name = etcd::name(&subject.cluster.name);
    if control_plane.is_stacked() {
        let message = "cannot be added to a cluster whose control plane runs etcd itself";
        return Err(LOST
            .of_field(wanted.place.clone(), message)
            .help("remove it"));
    }
    if control_plane.may_run() {
        let message =
            format!("the control plane has started, but EtcdadmCluster {name} is missing");
        let help = "restore it and its Machines, or remove the variable if it was added later";
        return Err(LOST.at(wanted.place.clone(), message).help(help));
    }
    check_installed(observed, wanted)?;
    if let Some(write) = endpoints::hold(subject) {
        return Ok(vec![write]);
    }
    // etcdadm-controller would keep an existing Secret, even though that has a different CA.
    let ca = observed.get(Kind::SECRET, &name);
    if ca.is_some_and(|secret| !has_etcdadm_owner(secret)) {
        return Err(subject.name_taken(Kind::SECRET.name, &name));
    }
    // A stacked Cluster named `<cluster>-managed` keeps its own etcd's CA under this name.
    let ca_key = ca_key(subject, observed);
    let is_foreign = |secret: &&Value| {
        let label = secret["metadata"]["labels"].get(CLUSTER_NAME_LABEL);
        label.is_some_and(|cluster| *cluster != *subject.cluster.name)
    };
    if let Some(secret) = ca_key.filter(is_foreign) {
        return Err(subject.name_taken(Kind::SECRET.name, Object(secret).name()));
    }
    // Garbage collection of an earlier attempt's objects would also remove what this attempt uses.
    if ca.or(etcdadm_cluster(subject, observed)).is_some()
        || ca_key.is_some_and(has_etcdadm_owner)
        || !members::machines(&name, observed).is_empty()
    {
        return Ok(Vec::new());
    }
    let mut writes = join::disable(subject, observed)?;
    writes.extend(wanted.ensure_template(subject, observed, &wanted.template_name)?);
    writes.push(Write::make(
        Verb::Create,
        wanted.etcdadm_cluster(),
        subject.object,
    ));
    Ok(writes)
}

/// The Secret with the CA and its key, which etcdadm-controller creates unless it finds one.
fn ca_key<'a>(subject: &Subject, observed: &'a Observed) -> Option<&'a Value> {
    observed.get(
        Kind::SECRET,
        &format!("{}-managed-etcd", subject.cluster.name),
    )
}

fn check_installed(observed: &Observed, wanted: &Objects) -> Result<(), Finding> {
    let missing = PROVIDERS
        .into_iter()
        .filter(|(kind, _)| !observed.is_installed(*kind));
    let (kinds, sources): (Vec<_>, Vec<_>) = missing.map(|(kind, from)| (kind.name, from)).unzip();
    if kinds.is_empty() {
        return Ok(());
    }
    let message = format!("the management cluster has no kind {}", kinds.join(" or "));
    let finding = NOT_INSTALLED.at(wanted.place.clone(), message);
    Err(finding.help(format!("install {}", sources.join(" and "))))
}

/// Deletes an etcd that has never been ready and is no longer what is wanted, as after a mistyped
/// image name. etcdadm-controller could not roll it out: until the first member runs, every further
/// Machine would start a separate etcd cluster.
pub(super) fn start_over(
    subject: &Subject,
    observed: &Observed,
    wanted: &Objects,
    etcd: &Etcd,
    control_plane: &ControlPlane,
) -> Option<Write> {
    let is_unused = endpoints::published(subject) == Some(Published::Pending)
        && !control_plane.may_run()
        && etcd.last_ready().is_none();
    let is_outdated = !wanted.is_template(etcd.template()) || wanted.replicas < etcd.replicas();
    let has_two_founders = etcd.owned.len() > 1 && etcd.object["status"]["initialized"] != true;
    (is_unused && (is_outdated || has_two_founders)).then_some(())?;
    // etcdadm-controller keeps its client for as long as the Cluster lives, and would never trust a
    // second CA.
    let keep = ca_key(subject, observed).filter(|secret| has_etcdadm_owner(secret));
    Some(
        match keep.and_then(|secret| Write::take_over(secret, subject.object)) {
            Some(write) => write.in_order_to("keep etcd's CA"),
            None => Write::delete(etcd.object).in_order_to("create etcd again"),
        },
    )
}

/// Cleans up for a Cluster whose `etcd.managed` was removed while it waited for etcd.
pub(super) fn abandon(subject: &Subject, observed: &Observed) -> Option<Write> {
    let control_plane = ControlPlane::of(subject, observed);
    let is_unused = control_plane.is_stacked() || !control_plane.may_run();
    match etcdadm_cluster(subject, observed).filter(|o| is_unused && subject.claim(o).is_ok()) {
        Some(object) => (!Object(object).is_deleting()).then(|| Write::delete(object)),
        None => endpoints::release(subject),
    }
}
