use serde_json::Value;

use crate::base::finding::{Code, Finding, Wording};
use crate::engine::rules::{Rule, Topology, text};
use crate::engine::template::Target;
use crate::engine::variables::aws::AMI;

const CODE: Code = Code::error(
    "invalid-ami-lookup",
    "An image lookup cannot find the right image, for one of two reasons. Its `org` is the ID of \
     an AWS organisation, but EC2 needs the ID of the account that owns the image. Or, on EKS, \
     `format` or `org` is missing: setting any lookup field turns off the lookup of EKS images, \
     and the missing fields default to Ubuntu images built for kubeadm.",
);

const UNUSED: Code = Code::warning(
    "ami-lookup-not-used",
    "`ami` has both `id` and `lookup`. The AWS provider uses the ID, so the image does not follow \
     the Kubernetes version.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };
pub(super) const LOOKUP_UNUSED: Rule = Rule {
    code: &UNUSED,
    check: check_unused,
};

/// How the AWS provider picks a machine's image.
pub(super) enum Image<'a> {
    Id,
    Lookup {
        format: Option<&'a str>,
        org: Option<&'a str>,
    },
    /// Under EKS, Amazon's own image for this `eksLookupType`.
    Default(&'a str),
}

impl<'a> Image<'a> {
    /// A machine inherits each lookup field that it lacks from `cluster`.
    pub(super) fn of(machine: &'a Value, cluster: &'a Value) -> Self {
        let field = |key| text(&machine[key]).or_else(|| text(&cluster[key]));
        let (format, org) = (field("imageLookupFormat"), field("imageLookupOrg"));
        if !machine["ami"]["id"].is_null() {
            Self::Id
        } else if format.or(org).or(field("imageLookupBaseOS")).is_some() {
            Self::Lookup { format, org }
        } else {
            Self::Default(text(&machine["ami"]["eksLookupType"]).unwrap_or("AmazonLinux"))
        }
    }
}

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    let is_eks = topology.templates(&Target::EKS_CONTROL_PLANE).count() > 0;
    let cluster = super::clusters(topology).next();
    let cluster = cluster.map_or(&Value::Null, |(_, spec)| spec);
    for (item, spec) in topology.templates(&Target::AWS_MACHINE) {
        let Image::Lookup { format, org } = Image::of(spec, cluster) else {
            continue;
        };
        let mut report = |given: &str, field: &str, message: String, wording| {
            let place = item.blame(&AMI.of(item).definition, given, field);
            findings.push(
                CODE.at(place, message)
                    .worded(wording)
                    .affecting(&item.owner),
            );
        };
        if org.is_some_and(|org| org.starts_with("o-")) {
            let message = "must be the 12-digit ID of the account that owns the image";
            report(
                "lookup.org",
                "imageLookupOrg",
                message.to_owned(),
                Wording::Predicate,
            );
        }
        let needed = [
            (format, "imageLookupFormat", "a format"),
            (org, "imageLookupOrg", "an org"),
        ];
        for (value, field, name) in needed {
            if is_eks && value.is_none() && !topology.facts.partial {
                report(
                    "lookup",
                    field,
                    format!("a lookup on EKS needs {name}"),
                    Wording::Sentence,
                );
            }
        }
    }
}

fn check_unused(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, _) in topology.templates(&Target::AWS_MACHINE) {
        if AMI
            .get(item)
            .is_some_and(|ami| ami.id.is_some() && ami.lookup.is_some())
        {
            let place = item.place(&AMI.of(item).definition, "lookup");
            let finding = UNUSED.of_field(place, "has no effect when id is set");
            findings.push(finding.affecting(&item.owner));
        }
    }
}
