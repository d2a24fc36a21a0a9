use serde_json::{Map, Value, json};

use crate::base::finding::{FieldPath, Finding};
use crate::base::scalars::PastedText;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::node::{USERS, User};

pub(crate) const GENERATOR: Generator = Generator {
    name: "users",
    description: "Adds accounts after those of the class. If the class has an account with the \
        same name, the variable replaces its password, keys and sudo rule, and the account keeps \
        its groups, shell and other fields. Password logins are locked unless there is a \
        `hashedPassword`. Text that YAML would misread is quoted.",
    runs: Runs::WhenSet,
    reads: &[USERS.definition],
    targets: Target::NODES,
    apply,
};

/// The fields that grant access. An account does not inherit them from the class.
const ACCESS: [&str; 4] = ["passwd", "passwdFrom", "sshAuthorizedKeys", "sudo"];

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let users = item.get(&USERS).map_or(&[][..], |users| &users.0);
    let mut node = Node::of(template);
    for (index, user) in users.iter().enumerate() {
        let field = |key: &str| FieldPath::default().index(index).key(key);
        let refuse = |message| item.refuse(&USERS, field("name"), message);
        let sudo = user.sudo.as_ref().map_or("", PastedText::as_str);
        if sudo.trim_start().starts_with(['[', '"', '\'']) {
            let message = "must not start with a bracket or a quote, which would end up in sudoers";
            let help = "give one rule in the syntax of sudoers, such as ALL=(ALL) NOPASSWD:ALL";
            return Err(item.refuse(&USERS, field("sudo"), message).help(help));
        }
        if users
            .iter()
            .take(index)
            .any(|other| other.name == user.name)
        {
            return Err(refuse("is already used by an earlier user"));
        }
        let name = user.name.as_yaml_scalar();
        // Under Ignition the name is pasted into both YAML and sudoers, and quotes would break
        // sudoers.
        if node.is_ignition() && name != user.name.as_str() {
            return Err(refuse(
                "must be text that YAML reads as a string without quotes, because the class uses \
                 Ignition",
            ));
        }
        let of_class = node.list("users")?.iter().find(|u| u["name"] == *name);
        let mut entry = of_class
            .and_then(Value::as_object)
            .cloned()
            .unwrap_or_default();
        entry.retain(|field, _| !ACCESS.contains(&field.as_str()));
        entry.extend(fields(user, node.is_ignition()));
        node.upsert("users", &["name"], entry)?;
    }
    Ok(())
}

fn fields(user: &User, is_ignition: bool) -> Map<String, Value> {
    let keys = user.ssh_authorized_keys.iter();
    let keys: Vec<_> = keys.map(|key| key.0.as_yaml_scalar()).collect();
    let password = user.hashed_password.as_ref();
    // To cloud-init a bare `false` means no rule, and a quoted one would break sudoers.
    let sudo = user.sudo.as_ref();
    let sudo = sudo.filter(|rule| !rule.as_str().eq_ignore_ascii_case("false"));
    // Ignition's rule goes straight into a sudoers file.
    let sudo = sudo.map(|rule| {
        if is_ignition {
            rule.as_str().into()
        } else {
            rule.as_yaml_scalar()
        }
    });
    let fields = [
        ("name", json!(user.name.as_yaml_scalar())),
        ("lockPassword", json!(password.is_none())),
        ("passwd", json!(password.map(PastedText::as_yaml_scalar))),
        (
            "sshAuthorizedKeys",
            json!((!keys.is_empty()).then_some(keys)),
        ),
        ("sudo", json!(sudo)),
    ];
    let given = fields.into_iter().filter(|(_, value)| !value.is_null());
    given.map(|(key, value)| (key.to_owned(), value)).collect()
}
