//! The name of each image has the Kubernetes version that its machines are to run.

use super::image::{self, Choice};
use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::Site;
use crate::base::finding::Code;
use crate::base::scalars::Version;
use crate::clients::prism::Prism;

const CODE: Code = Code::warning(
    "prism-image-version",
    "The name of a machine's image does not have the machine's Kubernetes version, such as \
     `1.34.3`. The kubelet comes from the image, so the node may run another version than the \
     Cluster asks for. If your images are named without a version, skip this check.",
);

pub(super) const CHECK: Check = Check {
    noun: "image version",
    codes: &[&CODE],
    caren: Some("NutanixVMImageKubernetesVersion"),
    needs: Some(&image::CHECK),
};

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let questions = site.groups.iter().filter_map(|group| {
        let (choice, origin) = Choice::of(group)?;
        let [major, minor, patch] = group.version?.parse::<Version>().ok()?.numbers();
        let version = format!("{major}.{minor}.{patch}");
        let words = format!("the version {version} in the name of {}", choice.words());
        let subject = CHECK.subject(words, &origin, &group.owner);
        Some(subject.asking(|prism| async move { check(&prism, &choice, &version).await }))
    });
    questions.collect()
}

async fn check(prism: &Prism, choice: &Choice, version: &str) -> Answer {
    let name = choice.needed(prism).await?.name;
    if has_version(&name, version) {
        return Ok(());
    }
    let message =
        format!("the name of the image {name:?} does not have the Kubernetes version {version}");
    Err(Objection::fault(&CODE, message))
}

fn has_version(name: &str, version: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    name.match_indices(version).any(|(start, _)| {
        !name[..start].ends_with(is_digit) && !name[start + version.len()..].starts_with(is_digit)
    })
}

#[cfg(test)]
mod tests {
    use super::has_version;

    #[test]
    fn a_version_is_not_the_start_of_another() {
        assert!(has_version("rocky-9.5-1.33.1-20250430", "1.33.1"));
        assert!(has_version("kube-v1.33.1.qcow2", "1.33.1"));
        assert!(!has_version("kube-v1.33.10", "1.33.1"));
        assert!(!has_version("kube-11.33.1", "1.33.1"));
    }
}
