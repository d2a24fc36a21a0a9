//! Some host of the Prism Element is large enough for the machine.

use serde_json::Value;

use super::element;
use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::{Id, Site};
use crate::base::finding::Code;
use crate::base::scalars::Quantity;
use crate::clients::prism::Prism;
use crate::clients::prism::entities::Host;

pub(super) const CAPACITY: Code = Code::warning(
    "prism-capacity",
    "A machine has more memory or vCPUs than any host of its Prism Element, its system disk is \
     smaller than its image, or a subnet has fewer free addresses than the Cluster's machines need, \
     with one more for each rollout. The free memory of hosts is not checked.",
);

pub(super) const CHECK: Check = Check {
    noun: "machine size",
    codes: &[&CAPACITY],
    caren: None,
    needs: Some(&element::CHECK),
};

pub(super) fn bytes(quantity: &Value) -> Option<i128> {
    Some(Quantity::from_json(quantity).ok()?.millis() / 1000)
}

/// Such as `16.5Gi`, rounded down.
pub(super) fn gibibytes(bytes: i128) -> String {
    let tenths = bytes.saturating_mul(10) >> 30;
    format!("{}.{}Gi", tenths / 10, tenths % 10).replace(".0", "")
}

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let questions =
        site.placements().filter_map(|(group, placement)| {
            let (field, on) = (group.machine.at("memorySize"), placement.element.id.clone());
            let count = |key: &str| group.machine.value[key].as_u64();
            let vcpus = count("vcpuSockets")?.saturating_mul(count("vcpusPerSocket")?);
            let memory = bytes(field.value)?;
            let machine = format!("{} of memory and {vcpus} vCPUs", gibibytes(memory));
            let words = format!("a machine with {machine}{}", element::scope(&on));
            let subject = CHECK.subject(words, &field.origin, &group.owner);
            Some(subject.asking(move |prism| async move {
                check(&prism, &on, memory, vcpus, &machine).await
            }))
        });
    questions.collect()
}

async fn check(prism: &Prism, on: &Id, memory: i128, vcpus: u64, machine: &str) -> Answer {
    let element = element::needed(prism, on).await?;
    let hosts = prism.belonging_to::<Host>(&element.ext_id).await?;
    let fits = |host: &Host| {
        host.memory_size_bytes.is_none_or(|has| has >= memory)
            && host.number_of_cpu_threads.is_none_or(|has| has >= vcpus)
    };
    if hosts.is_empty() {
        Err(Objection::unchecked(
            "Prism Central lists no hosts for the Prism Element",
        ))
    } else if hosts.iter().any(fits) {
        Ok(())
    } else {
        let message = format!("no host{} has {machine}", element::scope(on));
        Err(Objection::fault(&CAPACITY, message))
    }
}
