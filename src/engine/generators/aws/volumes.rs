use serde_json::{Map, Value, json};

use crate::base::finding::{FieldPath, Finding};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::{VOLUMES, Volume};

pub(super) const AWS: Generator = Generator {
    name: "volumes",
    description: "Merges `root` into the class's `rootVolume`, so that you can change the size \
        without losing the class's encryption. A zero, `false` or empty value removes the \
        class's value, and a different `type` removes the class's `iops` and `throughput`. A \
        non-empty `nonroot` list replaces `nonRootVolumes`. Every volume needs a size.",
    runs: Runs::WhenSet,
    reads: &[VOLUMES.aws.definition],
    targets: &[Target::AWS_MACHINE],
    apply,
};

pub(super) const EKS: Generator = Generator {
    reads: &[VOLUMES.eks.definition],
    ..AWS
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(volumes) = VOLUMES.get(item) else {
        return Ok(());
    };
    let sized = |volume: Map<String, Value>, field: FieldPath| {
        if volume.contains_key("size") {
            return Ok(volume);
        }
        Err(item.refuse(VOLUMES.of(item), field, "needs a size"))
    };
    if let Some(root) = &volumes.root {
        let of_class = template.get("rootVolume").and_then(Value::as_object);
        let volume = lay_over(of_class.cloned().unwrap_or_default(), root);
        template.set("rootVolume", sized(volume, "root".into())?)?;
    }
    if !volumes.nonroot.is_empty() {
        let others = volumes.nonroot.iter().enumerate().map(|(index, volume)| {
            let field = FieldPath::from("nonroot").index(index);
            sized(lay_over(Map::new(), volume), field)
        });
        template.set("nonRootVolumes", others.collect::<Result<Vec<_>, _>>()?)?;
    }
    Ok(())
}

fn lay_over(mut fields: Map<String, Value>, volume: &Volume) -> Map<String, Value> {
    if let (Some(old), Some(new)) = (fields.get("type"), &volume.r#type)
        && old != new
    {
        // Each type has its own ranges for these, or forbids them.
        fields.remove("iops");
        fields.remove("throughput");
    }
    if volume.encrypted == Some(false) {
        // The AWS provider encrypts any volume that has a key.
        fields.remove("encryptionKey");
    }
    let given = [
        ("deviceName", json!(volume.device_name)),
        ("size", json!(volume.size)),
        ("type", json!(volume.r#type)),
        ("iops", json!(volume.iops)),
        ("throughput", json!(volume.throughput)),
        ("encrypted", json!(volume.encrypted)),
        ("encryptionKey", json!(volume.encryption_key)),
    ];
    for (key, value) in given {
        if value == 0 || value == false || value == "" {
            fields.remove(key);
        } else if !value.is_null() {
            fields.insert(key.to_owned(), value);
        }
    }
    fields
}
