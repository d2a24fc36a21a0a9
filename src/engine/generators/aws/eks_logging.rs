use serde_json::json;

use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::eks::LOGGING;

pub(super) const GENERATOR: Generator = Generator {
    name: "eks-logging",
    description: "Sets the fields of `logging` that are given.",
    runs: Runs::WhenSet,
    reads: &[LOGGING.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let logging = json!(item.get(&LOGGING));
    let mut logs = logging.as_object().into_iter().flatten();
    logs.try_for_each(|(log, is_on)| template.set(&format!("logging.{log}"), is_on))
}
