use crate::base::finding::Finding;
use crate::base::json::text;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::eks::AMI_TYPE;

pub(super) const GENERATOR: Generator = Generator {
    name: "gpu-image",
    description: "From `-v2`, selects the variant of Amazon's image that has the NVIDIA drivers \
        if the instance type is x86 and has an NVIDIA GPU. A pool that sets `amiType` or its own \
        image is not changed.",
    runs: Runs::Always,
    reads: &[],
    targets: &[Target::AWS_MACHINE],
    apply,
};

/// The fields that select a custom image instead of Amazon's.
pub(super) const OWN_IMAGE: [&str; 4] = [
    "ami.id",
    "imageLookupFormat",
    "imageLookupOrg",
    "imageLookupBaseOS",
];

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let field = |path| template.get(path).map(text).filter(|text| !text.is_empty());
    let instance = InstanceType(field("instanceType").unwrap_or_default());
    let family = field("ami.eksLookupType").unwrap_or("AmazonLinux");
    let is_chosen = item.is_set(&AMI_TYPE.definition)
        || OWN_IMAGE.into_iter().any(|path| field(path).is_some());
    if is_chosen || family.ends_with("GPU") || !instance.has_nvidia_gpu() || instance.is_arm() {
        return Ok(());
    }
    template.set("ami.eksLookupType", format!("{family}GPU"))
}

/// An instance type such as `g6e.xlarge`. Its family consists of a series, a generation and some
/// options.
#[derive(Clone, Copy)]
pub(crate) struct InstanceType<'a>(pub(crate) &'a str);

impl<'a> InstanceType<'a> {
    pub(crate) fn has_nvidia_gpu(self) -> bool {
        // The GPU of g4ad is AMD's.
        matches!(self.family(), Some(("p" | "g" | "gr", options)) if options != "ad")
    }

    pub(crate) fn is_arm(self) -> bool {
        self.family().is_some_and(|(series, options)| {
            series == "a" || options.starts_with('g') || options.contains("-gb")
        })
    }

    /// The series and the options.
    fn family(self) -> Option<(&'a str, &'a str)> {
        let (family, _size) = self.0.split_once('.')?;
        let (series, rest) = family.split_once(|c: char| c.is_ascii_digit())?;
        Some((series, rest))
    }
}
