//! Checks the size of a machine's user data.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

use super::{bootstrap, files};
use crate::base::finding::{Code, Finding};
use crate::base::json;
use crate::engine::item::Item;
use crate::engine::template;

pub(super) const CODE: Code = Code::error(
    "user-data-too-large",
    "A machine's files and commands exceed the size limit that its infrastructure has for user \
     data: 96,000 bytes on Nutanix, and 16,384 on EC2 unless they go through Secrets Manager or \
     S3. The machine would never be created. Content that comes from a Secret is not counted.",
)
.since(2);

/// The fields whose text goes into the user data as it is.
const PASTED: [&str; 7] = [
    "bootCommands",
    "preKubeadmCommands",
    "postKubeadmCommands",
    "preBootstrapCommands",
    "postBootstrapCommands",
    "preNodeadmCommands",
    "users",
];
/// The kubeadm bootstrap provider adds four keys of 2,048 bits, three certificates and a public key
/// to a control plane's user data.
const CERTIFICATES: usize = 10_000;

/// A finding if a node's user data is certain to be above the `limit` of `infrastructure`.
pub(super) fn check(
    (item, spec): (&Item, &Value),
    infrastructure: &str,
    limit: usize,
    is_compressed: bool,
) -> Option<Finding> {
    let mut texts = Vec::new();
    for file in files(spec) {
        texts.extend([&file["path"], &file["content"]].map(json::text));
    }
    for field in PASTED {
        collect(&bootstrap(spec)[field], &mut texts);
    }
    let added = if item.r#type.role.is_worker() {
        0
    } else {
        CERTIFICATES
    };
    let size = if is_compressed {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        encoder.write_all(texts.concat().as_bytes()).ok()?;
        // Base64 of random bytes shrinks by a quarter.
        encoder.finish().ok()?.len() + added * 3 / 4
    } else {
        texts.iter().map(|text| text.len()).sum::<usize>() + added
    };
    (size > limit).then(|| {
        // The message omits the size, so that an edit which leaves it too large is not a new fault.
        let message = format!(
            "the machines' user data would be above {infrastructure}'s limit of {limit} bytes"
        );
        let help = "move large files into the node image, or fetch them in a command";
        CODE.at(template::place(&item.id, ""), message)
            .help(help)
            .affecting(&item.owner)
    })
}

/// Whether the AWS provider gives EC2 a machine's whole user data, and not only where to fetch it.
pub(super) fn goes_to_ec2(machine: &Value) -> bool {
    machine["cloudInit"]["insecureSkipSecretsManager"] == true
        || machine["ignition"]["storageType"] == "UnencryptedUserData"
}

fn collect<'a>(value: &'a Value, texts: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect(item, texts)),
        Value::Object(fields) => fields.values().for_each(|field| collect(field, texts)),
        _ => {}
    }
}
