use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::generators::kubeadm::external_etcd::point_at;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::etcd::{ANNOTATION, EXTERNAL, MANAGED, PLACEHOLDER, Published};

pub(crate) const GENERATOR: Generator = Generator {
    name: "managed-etcd",
    description: "As `external-etcd`, with the endpoints that the reconcile loop publishes in the \
                  Cluster's annotation `topopatch.io/etcd-endpoints`. While that is `pending` it \
                  writes `https://etcd.invalid:2379`, and only to a paused control plane.",
    runs: Runs::WhenSet,
    reads: &[MANAGED.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

pub(crate) const ETCD_NOT_PUBLISHED: Code = Code::error(
    "etcd-not-published",
    "A Cluster with `etcd.managed` lacks a usable annotation `topopatch.io/etcd-endpoints`, or that \
     is `pending` and the control plane is not paused. Its objects stay as they are until the \
     reconcile loop has put that right, so that no API server gets a placeholder.",
);

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    if item.get(&MANAGED).is_none() {
        return Ok(());
    }
    if item.is_set(&EXTERNAL.definition) {
        let finding = item.refuse(&MANAGED, "", "cannot be set together with etcd.external");
        return Err(finding.help("remove one of the two"));
    }
    let cluster = &item.cluster.builtin;
    let annotation = cluster.metadata.annotations.get(ANNOTATION);
    let message = match annotation.map(|text| Published::parse(text)) {
        Some(Some(Published::Ready(endpoints))) => return point_at(endpoints, template),
        Some(Some(Published::Pending)) if item.is_paused => {
            return point_at([PLACEHOLDER], template);
        }
        Some(Some(Published::Pending)) => "is pending, and the control plane is not paused",
        Some(None) => "must be pending, or https:// URLs separated by commas",
        None => "is not set",
    };
    let place = cluster.place(FieldPath::from("metadata.annotations").key(ANNOTATION));
    let help = "leave it to topopatch's reconcile loop; if this lasts, see the Cluster's Events";
    Err(ETCD_NOT_PUBLISHED.of_field(place, message).help(help))
}
