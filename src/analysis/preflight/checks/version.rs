//! Prism Central is new enough.

use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::Site;
use crate::base::finding::{Code, Owner};
use crate::clients::prism::Prism;

const CODE: Code = Code::warning(
    "prism-version",
    "Prism Central is older than 7.5. The Nutanix provider uses version 4.2 of its API, which older \
     releases do not serve.",
);

pub(super) const CHECK: Check = Check {
    noun: "Prism Central version",
    codes: &[&CODE],
    caren: Some("NutanixPrismCentralVersion"),
    needs: None,
};

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let question = site.nutanix.iter().map(|nutanix| {
        let words = "the version of Prism Central".to_owned();
        let subject = CHECK.subject(
            words,
            &nutanix.at("prismCentral.address").origin,
            &Owner::Cluster,
        );
        subject.asking(|prism| async move { check(&prism).await })
    });
    question.collect()
}

async fn check(prism: &Prism) -> Answer {
    let managers = prism.domain_managers().await?;
    match managers
        .first()
        .and_then(|own| too_old(&own.config.build_info.version))
    {
        Some([major, minor]) => {
            let message = format!("Prism Central has version {major}.{minor}, and 7.5 is needed");
            Err(Objection::fault(&CODE, message))
        }
        None => Ok(()),
    }
}

/// The releases that are named after a year came before 7.
fn too_old(version: &str) -> Option<[u32; 2]> {
    let mut numbers = version.trim_start_matches("pc.").split('.').map(str::parse);
    let version = [numbers.next()?.ok()?, numbers.next()?.ok()?];
    (version < [7, 5] || version[0] >= 2000).then_some(version)
}

#[cfg(test)]
mod tests {
    #[test]
    fn years_are_older_than_seven_and_other_text_passes() {
        for version in ["pc.7.3", "pc.2024.3.1", "6.10"] {
            assert!(super::too_old(version).is_some(), "{version}");
        }
        for version in ["pc.7.5", "7.10.1", "pc.8.0", "master", ""] {
            assert!(super::too_old(version).is_none(), "{version}");
        }
    }
}
