use super::*;

fn file(text: &str) -> File {
    File::from_reader("file", text.as_bytes()).unwrap()
}

fn variables() -> Variables {
    let values = [("A", "v1.2.3"), ("EMPTY", ""), ("LINES", "a\nb")];
    Variables::new(
        values
            .map(|(name, value)| (name.into(), value.into()))
            .into(),
    )
}

fn expanded(text: &str) -> Result<String, Fault> {
    let result = expand::expand(text, &variables());
    result
        .map(|done| done.text().to_owned())
        .map_err(|(_, fault)| fault)
}

#[test]
fn substitutes_as_clusterctl_does() {
    let cases = [
        (
            "${A} ${ A } $A $(A) \\${A} $",
            "v1.2.3 v1.2.3 $A $(A) \\v1.2.3 $",
        ),
        ("$${A} $$ $$${A}", "${A} $ $v1.2.3"),
        ("${B:=x} ${C=y} ${EMPTY:-z} ${A:+w}", "x y z v1.2.3"),
        ("${B:=\"\"} ${C:=<${A}>}", "\"\" <v1.2.3>"),
        ("${A#v} ${A%.*} ${A%%.*} ${A##*.}", "1.2.3 v1.2 v1 3"),
        (
            "${A//./-} ${A/./} ${A/#v/w} ${A/%3/\\/}",
            "v1-2-3 v12.3 w1.2.3 v1.2./",
        ),
        ("${A:1} ${A:1:3} ${A^^} ${#A}", "1.2.3 1.2 V1.2.3 6"),
    ];
    for (text, expected) in cases {
        assert_eq!(expanded(text).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn refuses_what_clusterctl_refuses() {
    for text in [
        "${A", "${}", "${A-x}", "${{ a }}", "${A[0]}", "${ A:=x}", "${A/x}",
    ] {
        assert_eq!(expanded(text), Err(Fault::Malformed), "{text}");
    }
    let unset = ["B", "C"].map(String::from).into();
    assert_eq!(
        expanded("${C} ${B:=} ${C:=x} ${D:=x} ${D}"),
        Err(Fault::Unset(unset))
    );
}

#[test]
fn refuses_forms_that_nest_or_grow_past_the_limits() {
    let nested = |form: &str, depth| form.repeat(depth) + "x" + &"}".repeat(depth);
    assert_eq!(expanded(&nested("${B:=", 100_000)), Err(Fault::TooDeep));
    assert_eq!(expanded(&nested("${A//./", 30)), Err(Fault::TooLarge));
}

#[test]
fn maps_a_span_back_to_the_forms_that_made_it() {
    let written = "a: ${LINES}${EMPTY} $$ b: ${A}";
    let done = expand::expand(written, &variables()).unwrap();
    let origin = |part: &str| {
        let start = done.text().find(part).unwrap();
        &written[done.to_written(start..start + part.len())]
    };
    assert_eq!(
        ["a:", "\nb", "b:", "2.3"].map(origin),
        ["a:", "${LINES}", "b:", "${A}"]
    );
}

#[test]
fn reads_an_env_file_as_a_shell_would() {
    let text = "# note\n\nexport B=\"x \\\"y\\\" \\$z\" # note\n C = ssh-rsa AAAA a#b # note\r\n\
                D='$${x}\nline'\nE=${A}-${F:=f}\nG=\nA=loses";
    let mut variables = variables();
    variables.add_file(file(text)).unwrap();
    assert_eq!(
        ["B", "C", "D", "E", "G", "A"].map(|name| variables.get(name).unwrap()),
        [
            "x \"y\" $z",
            "ssh-rsa AAAA a#b",
            "$${x}\nline",
            "v1.2.3-f",
            "",
            "v1.2.3"
        ]
    );
}

#[test]
fn refuses_an_ambiguous_env_file_without_showing_it() {
    let cases = [
        ("B: 1", "expected `NAME=value`"),
        (
            "B=pa$word",
            "the value of B holds a `$` that a shell would expand",
        ),
        ("B=\"open", "the value of B has no closing quote"),
        (
            "B='a'b",
            "the value of B has more text after its closing quote",
        ),
        ("B=${C}", "C has no value"),
    ];
    for (line, message) in cases {
        let problem = variables()
            .add_file(file(&format!("OK=1\n{line}\n")))
            .unwrap_err();
        let location = problem.location.unwrap();
        assert_eq!(
            (&*problem.message, location.line, location.excerpt),
            (message, 2, None)
        );
    }
}
