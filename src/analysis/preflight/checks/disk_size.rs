//! A machine's system disk is at least as large as its image.

use super::host_size::{CAPACITY, bytes, gibibytes};
use super::image::{self, Choice};
use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::Site;
use crate::clients::prism::Prism;

pub(super) const CHECK: Check = Check {
    noun: "disk size",
    codes: &[&CAPACITY],
    caren: None,
    needs: Some(&image::CHECK),
};

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let questions = site.groups.iter().filter_map(|group| {
        let ((choice, _), field) = (Choice::of(group)?, group.machine.at("systemDiskSize"));
        let disk = bytes(field.value)?;
        let words = format!(
            "a system disk of {} for {}",
            gibibytes(disk),
            choice.words()
        );
        let subject = CHECK.subject(words, &field.origin, &group.owner);
        Some(subject.asking(move |prism| async move { check(&prism, &choice, disk).await }))
    });
    questions.collect()
}

async fn check(prism: &Prism, choice: &Choice, size: i128) -> Answer {
    let image = choice.needed(prism).await?;
    let Some(needed) = image.size_bytes.filter(|needed| *needed > size) else {
        return Ok(());
    };
    let (size, needed, name) = (gibibytes(size), gibibytes(needed), image.name);
    let message = format!("the system disk has {size}, but the image {name:?} has {needed}");
    Err(Objection::fault(&CAPACITY, message))
}
