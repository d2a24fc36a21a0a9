//! Credentials in text of any format, such as a file that is written to a node.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::address::in_environment;
use super::credentials::{self, is_sensitive_key};
use super::{MASK, harmless, pattern, without};

static KIND: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^([ -]*)"?kind"?:(.*)"#));

/// Masks the credentials in `text`, the value of `field`. The number of lines stays the same.
pub(super) fn mask_lines(field: &str, text: &str) -> String {
    let lines = text
        .split('\n')
        .map(|line| without(line, in_environment(line)));
    let text = &lines.collect::<Vec<_>>().join("\n");
    let has_secret = text.contains("Secret") && credentials::may_hold_secret(text);
    let kinds = if has_secret {
        secrets_by_indent(text)
    } else {
        BTreeMap::new()
    };
    let certificates = harmless::certificates(text);
    let mut next_line = 0;
    // The indentation of a line that announces a credential below it.
    let mut announced = None;
    let mut is_in_key = false;
    // Whether the line above is a list's item like `- --password`, whose value is the next one.
    let mut is_after_flag = false;
    let lines = text.split('\n').map(|line| {
        let offset = next_line;
        next_line += line.len() + 1;
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if line.contains("-----END") {
            is_in_key = false;
        }
        if content.is_empty() {
            return line.to_owned();
        }
        let is_value = std::mem::take(&mut is_after_flag)
            && content.starts_with("- ")
            && !is_flag_item(content);
        if is_in_key || is_value || announced.is_some_and(|depth| indent > depth) {
            return format!("{}{MASK}", line.strip_suffix(content).unwrap_or_default());
        }
        is_in_key = line.contains("PRIVATE KEY") && !line.contains("-----END");
        let name =
            content.trim_end_matches([':', '=', '|', '>', '-', '+', '"', '\'', '\\', ' ', '\r']);
        let key_indent = line.len() - content.trim_start_matches("- ").len();
        let is_data = has_secret
            && ["data", "stringData"].contains(&name.trim_start_matches("- "))
            && kinds.get(&key_indent) != Some(&false);
        announced = (is_data.then_some(key_indent)).or(is_sensitive_key(name).then_some(indent));
        is_after_flag = is_flag_item(name) && !name.contains('=') && is_sensitive_key(name);
        let mut masks = harmless::keys(field, line);
        masks.retain(|key| {
            let at = offset + key.start;
            let around = certificates.get(certificates.partition_point(|pem| pem.end <= at));
            !around.is_some_and(|pem| pem.contains(&at))
        });
        masks.extend(credentials::in_line(line));
        masks.extend(credentials::in_url(line, 0..line.len()));
        without(line, masks)
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// For each indentation that has objects, returns whether one of them may be a Secret. A ConfigMap
/// that only references a Secret has that kind at a deeper indentation.
fn secrets_by_indent(text: &str) -> BTreeMap<usize, bool> {
    let mut kinds = BTreeMap::new();
    for (_, [indent, kind]) in KIND.captures_iter(text).map(|line| line.extract()) {
        *kinds.entry(indent.len()).or_default() |= kind.contains("Secret");
    }
    kinds
}

fn is_flag_item(content: &str) -> bool {
    let item = content.strip_prefix("- ").unwrap_or_default();
    item.trim_start_matches(['"', '\'']).starts_with("--")
}
