//! Each subnet has an address for each machine that is to be attached to it.

use itertools::Itertools;

use super::host_size::CAPACITY;
use super::subnet;
use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::{Id, Site};
use crate::base::finding::Owner;
use crate::clients::prism::Prism;

pub(super) const CHECK: Check = Check {
    noun: "IP pool",
    codes: &[&CAPACITY],
    caren: None,
    needs: Some(&subnet::CHECK),
};

/// The number of machines is not in a question's words, so that scaling never waits for Prism Central.
pub(super) fn questions(site: &Site) -> Vec<Question> {
    let questions = site.subnets().map(|(_, on, subnet)| {
        let users = site
            .subnets()
            .filter(|(_, other_on, other)| *other_on == on && other.id == subnet.id);
        // A group is spread over its failure domains, and a rollout adds one machine at first.
        let machines = users.map(|(group, ..)| {
            group
                .replicas
                .unwrap_or(1)
                .div_ceil(group.placements.len() as u64)
                .saturating_add(1)
        });
        let machines = machines.fold(0, u64::saturating_add);
        let (on, id) = (on.clone(), subnet.id.clone());
        let words = format!("the free addresses of {}", subnet::words(&on, &id));
        let subject = CHECK.subject(words, &subnet.origin, &Owner::Cluster);
        subject.asking(move |prism| async move { check(&prism, &on, &id, machines).await })
    });
    questions
        .unique_by(|question| question.subject.words.clone())
        .collect()
}

async fn check(prism: &Prism, on: &Id, id: &Id, machines: u64) -> Answer {
    let subnet = subnet::needed(prism, on, id).await?;
    let Some(free) = subnet.ip_usage.free.filter(|free| *free < machines) else {
        return Ok(());
    };
    let message = format!(
        "the Cluster needs {machines} addresses for its machines and their rollouts, but the subnet \
         {id} has {free} free"
    );
    Err(Objection::fault(&CAPACITY, message))
}
