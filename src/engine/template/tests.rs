use serde_json::{Value, json};

use super::{Node, Role, Template, TemplateType};
use crate::base::finding::{Finding, ObjectId};

/// Edits a control plane template with this `spec.template.spec`, and returns the new one.
fn edit(
    version: &str,
    spec: &Value,
    change: impl FnOnce(&mut Template) -> Result<(), Finding>,
) -> Result<Value, String> {
    let id = ObjectId {
        kind: "Kind".into(),
        namespace: "default".into(),
        name: "name".into(),
    };
    let r#type = TemplateType {
        role: Role::ControlPlane,
        group: "example.com".into(),
        version: version.into(),
        kind: id.kind.clone(),
    };
    let mut template = Template::new(&id, &r#type, json!({"template": {"spec": spec}}));
    change(&mut template).map_err(|finding| finding.to_string())?;
    Ok(template.spec()["template"]["spec"].clone())
}

#[test]
fn set_creates_parents_only_for_a_value() {
    let result = edit("v1beta2", &json!({"a": null}), |template| {
        template.set("a.b.c", 1)?;
        template.set("x.y", None::<u8>)
    });
    assert_eq!(result, Ok(json!({"a": {"b": {"c": 1}}})));
}

#[test]
fn a_parent_of_the_wrong_shape_is_named_and_not_overwritten() {
    let spec = json!({"a": {"b": "text"}});
    assert_eq!(
        edit("v1beta2", &spec, |template| template.set("a.b.c", 1)).unwrap_err(),
        "error[invalid-template] Kind name, spec.template.spec.a.b: must be an object"
    );
    assert_eq!(
        edit("v1beta2", &spec, |template| template.upsert("a", &[], 1)).unwrap_err(),
        "error[invalid-template] Kind name, spec.template.spec.a: must be a list"
    );
}

#[test]
fn remove_prunes_only_the_parents_that_it_emptied() {
    let result = edit("v1beta2", &json!({"a": {"b": {"c": 1}}, "x": {}}), |t| {
        t.remove("a.b.c");
        t.remove("x.y");
        Ok(())
    });
    assert_eq!(result, Ok(json!({"x": {}})));
}

#[test]
fn upsert_replaces_in_place_or_appends() {
    let spec = json!({"list": [{"k": 1, "v": "old"}, {"k": 2}]});
    let result = edit("v1beta2", &spec, |template| {
        template.upsert("list", &["k"], json!({"k": 3}))?;
        template.upsert("list", &["k"], json!({"k": 1, "v": "new"}))
    });
    let expected = json!({"list": [{"k": 1, "v": "new"}, {"k": 2}, {"k": 3}]});
    assert_eq!(result, Ok(expected));
}

#[test]
fn arguments_take_the_shape_of_each_version_and_keep_the_class_value() {
    let change = |template: &mut Template| {
        let mut node = Node::of(template);
        node.default_arg("extraArgs", "kept", "ours")?;
        node.set_arg("extraArgs", "a.b", "first")?;
        node.set_arg("extraArgs", "a.b", "second")
    };
    let spec = |args| json!({"kubeadmConfigSpec": {"extraArgs": args}});
    assert_eq!(
        edit("v1beta1", &spec(json!({"kept": ""})), change),
        Ok(spec(json!({"kept": "", "a.b": "second"})))
    );
    let kept = json!({"name": "kept", "value": ""});
    assert_eq!(
        edit("v1beta2", &spec(json!([kept])), change),
        Ok(spec(json!([kept, {"name": "a.b", "value": "second"}])))
    );
}

#[test]
fn a_file_may_fill_its_limit_in_characters_but_not_pass_it() {
    let put = |length| {
        let file = json!({"path": "/a", "content": "é".repeat(length)});
        edit("v1beta2", &json!({}), |t| Node::of(t).put_file(file)).err()
    };
    assert_eq!(put(10_240), None);
    let message = "the content of \"/a\" in files would have 10241 characters";
    assert!(put(10_241).unwrap().contains(message));
}

#[test]
fn removing_the_last_file_leaves_what_each_version_accepts() {
    let spec = json!({"kubeadmConfigSpec": {"files": [{"path": "/a"}]}});
    let remove = |template: &mut Template| Node::of(template).remove_file("/a");
    assert_eq!(edit("v1beta2", &spec, remove), Ok(json!({})));
    let required = json!({"kubeadmConfigSpec": {}});
    assert_eq!(edit("v1beta1", &spec, remove), Ok(required));
}
