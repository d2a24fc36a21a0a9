use serde_json::json;

use super::*;
use crate::base::finding::{Code, ObjectId, Owner, Place};

const CODE: Code = Code::error("example", "An example.");
const HEAD: &str = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: c}\n";

fn parse(bytes: impl AsRef<[u8]>, variables: Option<&Variables>) -> (Manifests, Vec<Problem>) {
    let mut problems = Vec::new();
    let file = File::from_reader("file", bytes.as_ref()).map_err(|problem| problems.push(problem));
    let manifests = Manifests::parse(file.into_iter().collect(), variables, &mut problems);
    (manifests, problems)
}

/// `line:column` and the excerpt, with the highlight in guillemets.
fn shown(problem: &Problem) -> String {
    let Location {
        line,
        column,
        excerpt,
        ..
    } = problem.location.as_deref().unwrap();
    let excerpt = excerpt.as_ref().map_or(String::new(), |excerpt| {
        let (text, span) = (&excerpt.text, excerpt.highlight());
        format!(
            " {}«{}»{}",
            &text[..span.start],
            &text[span.clone()],
            &text[span.end..]
        )
    });
    format!("{line}:{column}{excerpt}")
}

fn cluster() -> ObjectId {
    ObjectId {
        kind: "Cluster".into(),
        namespace: "default".into(),
        name: "c".into(),
    }
}

fn placed(text: &str, variables: Option<&Variables>, place: Place) -> Problem {
    let (manifests, problems) = parse(text, variables);
    assert!(problems.is_empty(), "{problems:?}");
    Locator::new(&manifests).place(&CODE.of_field(place, "is wrong"), Some(&cluster()))
}

fn field(field: impl Into<FieldPath>) -> Place {
    Place::Object {
        id: cluster(),
        field: field.into(),
    }
}

#[test]
fn reads_the_same_objects_from_every_form() {
    let yaml = "---\n# none\n--- # first\napiVersion: v1\nkind: A\nx: é\n---\n\napiVersion: v1\nkind: A\nx: 1.0\n---";
    let (first, second) = (
        r#"{"apiVersion":"v1","kind":"A","x":"\u00e9"}"#,
        r#"{"apiVersion":"v1","kind":"A","x":1.0}"#,
    );
    let utf16 = |text: &str| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    };
    let forms: [Vec<u8>; 7] = [
        yaml.into(),
        format!("\u{feff}{}", yaml.replace('\n', "\r\n")).into(),
        utf16(yaml),
        format!("{first}{second}").into(),
        format!("{first}\n---\n{second}").into(),
        format!("{{\n\t\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[{first},{second}]}}")
            .into(),
        "apiVersion: v1\nkind: AList\nitems: [{x: é}, {x: 1}]".into(),
    ];
    let expected = [json!("é"), json!(1)].map(|x| json!({"apiVersion": "v1", "kind": "A", "x": x}));
    for form in forms {
        let (manifests, problems) = parse(&form, None);
        assert_eq!(manifests.objects(), expected, "{problems:?}");
    }
}

#[test]
fn reports_every_broken_document_of_a_file() {
    let (_, problems) = parse(
        "a: b: c\n---\napiVersion: v1\nknid: A\n---\n- a\n--- x\n",
        None,
    );
    let found: Vec<_> = problems.iter().map(|p| (p.code.name, shown(p))).collect();
    assert_eq!(
        found,
        [
            ("invalid-syntax", "1:5 a: b«:» c".into()),
            ("invalid-syntax", "7:1 «-»-- x".into()),
            ("not-an-object", "3:1 «apiVersion: v1»".into()),
        ]
    );
    assert_eq!(
        problems[2].help,
        ["it has \"knid\"; did you mean \"kind\"?"]
    );
}

#[test]
fn names_the_cause_of_an_error_in_pasted_text() {
    let (_, problems) = parse("a:\u{a0}1\nb: 2\n", None);
    assert_eq!(
        problems[0].help,
        ["line 1 has a no-break space, which YAML does not treat as a space"]
    );
    let (_, problems) = parse("// note\n{\n  \"a\": 1\n}", None);
    assert_eq!(shown(&problems[0]), "1:1 «/»/ note");
    let (_, problems) = parse("{\n  // note\n  \"a\": 1, [\n}", None);
    assert_eq!(
        (&*problems[0].message, shown(&problems[0])),
        (
            "not valid JSON: key must be a string",
            "2:3   «/»/ note".into()
        )
    );
}

#[test]
fn refuses_bytes_that_are_not_text_at_their_line() {
    let (_, problems) = parse(b"a: 1\nb: caf\xe9\n", None);
    assert_eq!(
        (&*problems[0].message, shown(&problems[0])),
        ("file is not UTF-8 text", "2:7".into())
    );
}

#[test]
fn refuses_a_file_past_the_size_limit() {
    let problem = File::from_reader("file", std::io::repeat(b'a')).unwrap_err();
    assert_eq!(problem.message, "file is larger than 64 MiB");
}

#[test]
fn refuses_files_that_pass_the_size_limit_only_together() {
    let folder = tempfile::tempdir().unwrap();
    let mut problems = Vec::new();
    let mut read = |name: &str| {
        std::fs::write(folder.path().join(name), " ".repeat(1 << 20)).unwrap();
        super::file::read_up_to(2 << 20, &[folder.path().into()], &mut problems).len()
    };
    assert_eq!(["a.yaml", "b.yaml", "c.yaml"].map(&mut read), [1, 2, 0]);
    assert_eq!(
        problems[0].message,
        "the files together have more than 2 MiB"
    );
}

#[test]
fn refuses_files_that_pass_a_limit_on_nodes_only_together() {
    let read = |nodes, mappings| {
        let texts = [
            "apiVersion: v1\nkind: A\n---\napiVersion: v1\nkind: B\n",
            r#"{"apiVersion": "v1", "kind": "C"}"#,
            "apiVersion: v1\nkind: D\na: &a {b: {}}\nc: *a\n",
        ];
        let source = |text: &str| Source::new(File::from_reader("f", text.as_bytes()).unwrap());
        let (mut manifests, mut problems) = (Manifests::default(), Vec::new());
        let quota = Quota::new(Count { nodes, mappings });
        manifests.add_all(texts.map(source).into(), &quota, &mut problems);
        let messages: Vec<_> = problems.into_iter().map(|found| found.message).collect();
        (manifests.objects().len(), messages.join("; "))
    };
    assert_eq!(read(28, 6), (4, String::new()));
    assert_eq!(
        read(27, 6),
        (
            0,
            "the files together have more than 27 nodes (keys and values)".into()
        )
    );
    assert_eq!(
        read(28, 5),
        (0, "the files together have more than 5 mappings".into())
    );
}

#[test]
fn reports_only_the_first_of_many_documents_and_items_that_are_no_objects() {
    let list = format!("apiVersion: v1\nkind: List\nitems: [{}]", "1,".repeat(500));
    for text in [list, "1\n---\n".repeat(500)] {
        assert_eq!(parse(text, None).1.len(), 20);
    }
}

#[test]
fn refuses_aliases_that_pass_the_limit_only_together() {
    let document = format!(
        "a: &a {}\nb: [{}]\n---\n",
        "x".repeat(100_000),
        "*a,".repeat(400)
    );
    let (_, problems) = parse(document.repeat(5), None);
    assert_eq!(problems[0].message, "aliases expand to more than 64 MiB");
}

#[test]
fn places_a_field_or_its_nearest_ancestor() {
    let text = format!(
        "kind: Cluster\napiVersion: other/v1\n---\n{HEAD}spec:\n  é: &a {{b: 1}} # c\n  list:\n  - x: 1\n  merged:\n    <<: *a\n"
    );
    let at = |path: FieldPath| shown(&placed(&text, None, field(path)));
    assert_eq!(at("spec.é.b".into()), "8:10   é: &a {«b: 1»} # c");
    assert_eq!(at("spec.merged.b".into()), at("spec.é.b".into()));
    assert_eq!(at("spec.absent.x".into()), "7:1 «spec»:");
    assert_eq!(at(FieldPath::from("spec.list").index(0)), "10:5   - «x: 1»");
}

#[test]
fn places_an_override_in_the_file_as_written() {
    let text = format!(
        "{HEAD}x: ${{LINES}}\nspec:\n  topology:\n    workers:\n      machineDeployments:\n      - name: a\n      \
         - name: ${{POOL}}\n        variables: {{overrides: [{{name: ${{B:=v}}, value: {{size: ${{POOL}}}}}}]}}\n"
    );
    let values = [("LINES", "|\n  a\n  b"), ("POOL", "b")];
    let variables = Variables::new(
        values
            .map(|(name, value)| (name.into(), value.into()))
            .into(),
    );
    let place = Place::Variable {
        set_by: Owner::Pool {
            kind: "MachineDeployment".into(),
            name: "b".into(),
        },
        name: "v".into(),
        field: "size".into(),
    };
    assert_eq!(
        shown(&placed(&text, Some(&variables), place)),
        "11:57         variables: {overrides: [{name: ${B:=v}, value: {«size: ${POOL}»}}]}"
    );
}

#[test]
fn explains_a_leftover_variable_only_without_substitution() {
    let text = format!("{HEAD}spec:\n  a: $${{COUNT:=1}}\n");
    let help = |variables| placed(&text, variables, field("spec.a")).help;
    assert_eq!(
        help(None),
        ["`${COUNT}` is substituted only with --env or --env-file"]
    );
    assert!(help(Some(&Variables::default())).is_empty());
}

#[test]
fn an_excerpt_of_a_field_shows_no_credential() {
    let cases = [
        (
            "a:\n  hashedPasword: hunter2 too",
            "a.hashedPasword",
            "  «hashedPasword: ***»",
        ),
        (
            "a: {b: 1, hashedPassword: 'hunter2', c: 2}",
            "a.b",
            "a: {«b: 1», hashedPassword: ***, c: 2}",
        ),
        (
            "a: https://me:hun@ter2@host/x",
            "a",
            "«a: https://***@host/x»",
        ),
        ("a: https://hunter2@host", "a", "«a: https://***@host»"),
        (
            "a: 'https://me:hun \"ter2@host'",
            "a",
            "«a: 'https://***@host'»",
        ),
        (
            "a: {b: 'http://host', c: 'http://me:hun ter2@host'}",
            "a.b",
            "a: {«b: 'http://host'», c: 'http://***@host'}",
        ),
        ("a: me:hunter2@proxy:3128", "a", "«a: me:***@proxy:3128»"),
        (
            "a: login --password hunter2 host",
            "a",
            "«a: login --password *** host»",
        ),
        (
            "password:\n  default: hunter2",
            "password.default",
            "  «default: ***»",
        ),
        ("password: &p hunter2\na: [*p]", "a", "«a»: [*p]"),
        ("a: $6$salt$hunter2", "a", "«a: ***»"),
        ("a: 1 # token=hunter2", "a", "«a: 1» # token=***"),
        (
            "a:\n  value: hunter2\n  name: apiKey",
            "a.value",
            "  «value: ***»",
        ),
        ("a: {data: {k: hunter2}, b: 1}", "a.b", "...«b: 1»..."),
        (
            "a: {data: {k: hunter2}, b: 1}",
            "a.data.k",
            "...«k: ***»...",
        ),
        (
            "a: {secretRef: {name: shown}}",
            "a",
            "«a»: {secretRef: {name: shown}}",
        ),
    ];
    for (spec, path, expected) in cases {
        let shown = shown(&placed(&format!("{HEAD}{spec}"), None, field(path)));
        assert_eq!(shown.split_once(' ').unwrap().1, expected);
    }
}

#[test]
fn an_excerpt_of_compact_json_leaves_out_the_other_objects() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "hunter2"}});
    let cluster = crate::base::yaml::value_from_str(HEAD).unwrap();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [cluster, secret]});
    for text in [list.to_string(), format!("{cluster}{secret}")] {
        let column = text.find("\"name\"").unwrap() + 1;
        let problem = placed(&text, None, field("metadata.name"));
        assert_eq!(
            shown(&problem),
            format!("1:{column} ...«\"name\":\"c\"»...")
        );
    }
}

#[test]
fn a_syntax_error_shows_no_credential() {
    let texts = [
        "kind: Secret\nstringData:\n  a: b: hunter2",
        "data:\n  a: b\n hunter2: [\nkind: Secret",
        "hashedPassword: \"hunter2",
        "a: 1\nhashedPassword \"hunter2\"\nb: 1",
        "password: *hunter2",
        "password: !!int hunter2",
        "- name: adminPassword\n  value: a: hunter2",
        "url: [https://me:hunter2@host}",
        "url: [https://hunter2@host}",
        "url: [https://me:hunter2 x@host}",
        "token: ${hunter2",
        r#"{"kind":"Secret","data":{"a":"hunter2",}"#,
        "hunter2",
    ];
    for text in texts {
        let (_, problems) = parse(text, Some(&Variables::default()));
        let report = format!("{problems:?}");
        assert!(
            !problems.is_empty() && !report.contains("hunter2"),
            "{report}"
        );
    }
}

#[test]
fn any_text_gives_objects_or_problems_inside_the_file() {
    const PIECES: &[&str] = &[
        "\n", "\n  ", "\n- ", "---", "...", ": ", "a", "é", "😀", "\u{feff}", "\0", "\t", "\r",
        "{", "}", "[", "]", ",", "\"", "'", "\\", "&x ", "*x", "<<", "!!str ", "|", ">-", " #",
        "? ", "0600", "$", "${", "${A}", "${B}", ":=", "/", "%", "password", "://a:b@", "data",
        "items", "spec",
    ];
    let variables =
        Variables::new([("A".into(), "é\n".into()), ("B".into(), String::new())].into());
    let mut random = fastrand::Rng::with_seed(4);
    let mut located = 0;
    for _ in 0..4000 {
        let head = random
            .choice(["", "{", HEAD, &format!("{HEAD}spec:\n  a: ")])
            .unwrap()
            .to_owned();
        let tail: String = (0..random.usize(..10))
            .map(|_| *random.choice(PIECES).unwrap())
            .collect();
        let text = head + &tail;
        let (manifests, mut problems) = parse(&text, random.bool().then_some(&variables));
        let finding = CODE.of_field(field("spec.a.a"), "is wrong");
        problems.push(Locator::new(&manifests).place(&finding, None));
        let env_file = File::from_reader("file", format!("A={tail}").as_bytes()).unwrap();
        problems.extend(Variables::default().add_file(env_file).err());
        for problem in problems.iter().filter(|problem| problem.location.is_some()) {
            let line: usize = shown(problem).split(':').next().unwrap().parse().unwrap();
            assert!(line <= text.split(['\n', '\r']).count(), "{text:?}");
            located += 1;
        }
    }
    assert!(located > 3000);
}

#[test]
fn a_dump_is_known_by_its_objects_and_not_by_its_words() {
    let variables = Variables::new([("NAME".to_owned(), "given".to_owned())].into());
    let object =
        |more| format!("{{apiVersion: v1, kind: A, metadata: {{name: '${{NAME}}'{more}}}}}");
    let stored = object(", uid: '1', resourceVersion: '2'");
    for (text, name) in [
        (
            format!(
                "# Leave out uid: and resourceVersion: here.\n{}",
                object("")
            ),
            "given",
        ),
        (
            format!("apiVersion: v1\nkind: List\nitems: [{stored}]"),
            "${NAME}",
        ),
        (format!("---\n{stored}"), "${NAME}"),
    ] {
        let file = File::from_reader("a.yaml", text.as_bytes()).unwrap();
        let (mut manifests, mut problems) = (Manifests::default(), Vec::new());
        manifests.extend_with_dumps(vec![file], Some(&variables), &mut problems);
        assert!(problems.is_empty(), "{problems:?}");
        assert_eq!(manifests.objects()[0]["metadata"]["name"], name, "{text}");
    }
}
