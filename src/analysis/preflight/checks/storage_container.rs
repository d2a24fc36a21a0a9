//! The storage container of each data disk and each storage class exists wherever it is used.

use super::element;
use crate::analysis::preflight::lookup::Lookup;
use crate::analysis::preflight::question::{Answer, Check, Question};
use crate::analysis::preflight::site::{Id, Reference, Site};
use crate::base::finding::Code;
use crate::clients::prism::Prism;
use crate::clients::prism::entities::StorageContainer;

const CODE: Code = Code::error(
    "prism-storage-container",
    "A data disk names a storage container that its machine's Prism Element does not have, or a \
     storage class of the Nutanix CSI driver names one that is missing on a Prism Element which the \
     Cluster uses.",
);

pub(super) const CHECK: Check = Check {
    noun: "storage container",
    codes: &[&CODE],
    caren: Some("NutanixStorageContainer"),
    needs: Some(&element::CHECK),
};

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let classes = site
        .config("addons.csi.providers.nutanix.storageClassConfigs")
        .members();
    let of_classes = classes.filter_map(|class| {
        let name = class.at("parameters.storageContainer");
        let id = Id::Name(name.text()?.to_owned());
        Some(Reference {
            id,
            origin: name.origin,
        })
    });
    let of_classes: Vec<_> = of_classes.collect();
    let mut questions = Vec::new();
    for (group, placement) in site.placements() {
        let disks = group.machine.at("dataDisks").items();
        let of_disks =
            disks.filter_map(|disk| disk.at("storageConfig.storageContainer").reference());
        // Etcd members are not nodes, so they mount no volumes.
        let of_classes = of_classes
            .iter()
            .filter(|_| group.version.is_some())
            .cloned();
        for Reference { id, origin } in of_disks.chain(of_classes) {
            let on = placement.element.id.clone();
            let words = format!("the storage container {id}{}", element::scope(&on));
            let subject = CHECK.subject(words, &origin, &group.owner);
            questions.push(subject.asking(|prism| async move { check(&prism, &on, &id).await }));
        }
    }
    questions
}

async fn check(prism: &Prism, on: &Id, id: &Id) -> Answer {
    let element = element::needed(prism, on).await?;
    let lookup = Lookup {
        code: &CODE,
        noun: "storage container",
        id,
        scope: element::scope(on),
    };
    let is_there = |container: &StorageContainer| container.cluster_ext_id == element.ext_id;
    lookup.all(prism, is_there).await.map(drop)
}
