use crate::base::finding::{Code, FieldPath, Finding, Place};
use crate::engine::rules::{Rule, Topology};
use crate::engine::variables::node::{USERS, User, Users};

const CODE: Code = Code::warning(
    "unlikely-login",
    "An entry of `sshAuthorizedKeys` has no key type, such as `ssh-ed25519`. It is written to the \
     machines unchanged, but nobody can log in with it.",
);

const PLAIN_PASSWORD: Code = Code::error(
    "plain-password",
    "A `hashedPassword` is not a hash. Nobody could log in with it, and anyone who can read the \
     Cluster or a machine's user data could read it.",
)
.since(2);

pub(super) const RULE: Rule = Rule {
    code: &CODE,
    check: check_keys,
};
pub(super) const PASSWORD_RULE: Rule = Rule {
    code: &PLAIN_PASSWORD,
    check: check_passwords,
};

/// `crypt`'s prefix, or a mark that locks the password.
const HASH_STARTS: [char; 3] = ['$', '!', '*'];
/// The prefixes of OpenSSH's key types. Options may come before the type.
const KEY_TYPES: [&str; 4] = ["ssh-", "ecdsa-", "sk-", "rsa-"];

fn check_passwords(topology: &Topology, findings: &mut Vec<Finding>) {
    for (user, place) in users(topology) {
        if (user.hashed_password.as_ref())
            .is_some_and(|hash| !hash.as_str().starts_with(HASH_STARTS))
        {
            let finding = PLAIN_PASSWORD.of_field(place("hashedPassword".into()), "is not a hash");
            findings.push(finding.help("use the output of `openssl passwd -6`"));
        }
    }
}

fn check_keys(topology: &Topology, findings: &mut Vec<Finding>) {
    for (user, place) in users(topology) {
        for (index, key) in user.ssh_authorized_keys.iter().enumerate() {
            let mut words = key.0.as_str().split_whitespace();
            if !words.any(|word| KEY_TYPES.iter().any(|start| word.starts_with(start))) {
                let field = FieldPath::from("sshAuthorizedKeys").index(index);
                let finding = CODE.of_field(place(field), "does not look like a public key");
                findings.push(finding.help("give the content of the .pub file"));
            }
        }
    }
}

/// Each user of each kind of node, with a function that gives the place of one of the user's
/// fields.
fn users<'a>(
    topology: &Topology<'a>,
) -> impl Iterator<Item = (&'a User, impl Fn(FieldPath) -> Place)> {
    topology.nodes().flat_map(|(item, _)| {
        let users = item.get(&USERS).into_iter().flat_map(|Users(users)| users);
        users.enumerate().map(move |(index, user)| {
            let place = move |field| {
                item.place(
                    &USERS.definition,
                    FieldPath::default().index(index).join(field),
                )
            };
            (user, place)
        })
    })
}
