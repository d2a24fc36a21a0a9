use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::generators::kubeadm::external_etcd::point_at;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::etcd::{ANNOTATION, EXTERNAL, MANAGED, PLACEHOLDER, Published};

pub(crate) const GENERATOR: Generator = Generator {
    name: "managed-etcd",
    description: "Works like `external-etcd`, but takes the endpoints from the Cluster's \
        annotation `topopatch.io/etcd-endpoints`, which the controller writes. While the \
        annotation is `pending`, it writes the placeholder `https://etcd.invalid:2379`, provided \
        that the control plane is paused.",
    runs: Runs::WhenSet,
    reads: &[MANAGED.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

pub(crate) const ETCD_NOT_PUBLISHED: Code = Code::error(
    "etcd-not-published",
    "A Cluster with `etcd.managed` has no usable annotation `topopatch.io/etcd-endpoints`, or the \
     annotation is `pending` while the control plane is not paused. The Cluster's objects are not \
     updated until topopatch's controller has corrected this, so that no API server is given a \
     placeholder endpoint.",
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
    let help = "topopatch's controller sets this annotation; if the error persists, see the \
        Cluster's Events";
    Err(ETCD_NOT_PUBLISHED.of_field(place, message).help(help))
}
