use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::rules::{Rule, Topology};
use crate::engine::variables::node::{USERS, Users};

const CODE: Code = Code::warning(
    "unlikely-login",
    "A `hashedPassword` does not look like a hash, or an entry of `sshAuthorizedKeys` names no type \
     of key. Either reaches the machines as it is, and lets nobody in.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

/// `crypt`'s prefix, or a mark that locks the password.
const HASH_STARTS: [char; 3] = ['$', '!', '*'];
/// What OpenSSH's types of key start with. Options may stand before the type.
const KEY_TYPES: [&str; 4] = ["ssh-", "ecdsa-", "sk-", "rsa-"];

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for item in topology.nodes() {
        let users = item.get(&USERS).into_iter().flat_map(|Users(users)| users);
        for (index, user) in users.enumerate() {
            let place = |field: FieldPath| {
                item.place(
                    &USERS.definition,
                    FieldPath::default().index(index).join(field),
                )
            };
            if (user.hashed_password.as_ref())
                .is_some_and(|hash| !hash.as_str().starts_with(HASH_STARTS))
            {
                let finding =
                    CODE.of_field(place("hashedPassword".into()), "does not look like a hash");
                findings.push(finding.help("give what `openssl passwd -6` prints"));
            }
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
}
