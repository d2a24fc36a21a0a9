//! Templates that would hang Go, or exhaust its stack or memory.

use serde_json::{Value, json};

use crate::base::gotemplate::error::Cause;
use crate::base::gotemplate::limits::{Limit, NESTING, SOURCE, VALUE_DEPTH};
use crate::base::gotemplate::{Error, Template};

fn render(source: &str) -> Result<String, Error> {
    Template::sprig(source)?.render(&Value::Null)
}

#[track_caller]
fn assert_stops(limit: Limit, sources: &[&str]) {
    for source in sources {
        let cause = render(source)
            .map(|text| text.len())
            .map_err(|error| error.cause);
        assert_eq!(cause, Err(Cause::Limit(limit)), "{source:.200}");
    }
}

#[test]
fn refuses_a_long_source() {
    assert_eq!(render(&"x".repeat(SOURCE)).unwrap().len(), SOURCE);
    assert_stops(Limit::Source, &[&"x".repeat(SOURCE + 1)]);
}

#[test]
fn refuses_deep_nesting_and_endless_recursion() {
    assert_stops(
        Limit::Nesting,
        &[
            &format!("{{{{ {} }}}}", "(".repeat(10_000)),
            &"{{ if 1 }}".repeat(10_000),
            &"{{ range 1 }}{{ else }}".repeat(10_000),
            &"{{ block `b` . }}".repeat(10_000),
            "{{ template `tpl` }}",
            "{{ define `a` }}{{ range 1 }}{{ template `a` }}{{ end }}{{ end }}{{ template `a` }}",
        ],
    );
}

#[test]
fn a_long_chain_is_not_deep() {
    let branches = format!(
        "{{{{ if 0 }}}}{}{{{{ else }}}}last{{{{ end }}}}",
        "{{ else if 0 }}".repeat(5000)
    );
    assert_eq!(render(&branches).unwrap(), "last");
    assert_eq!(
        render(&format!("{{{{ 0{} }}}}", " | add1".repeat(5000))).unwrap(),
        "5000"
    );
}

#[test]
fn the_deepest_template_on_the_deepest_value_fits_a_default_stack() {
    let deep = (1..VALUE_DEPTH).fold(json!(1), |inner, _| json!({"a": inner}));
    let pattern = format!("{}a{}", "(b|c".repeat(16), ")*".repeat(16));
    let work = format!(
        "list (toJson $) (print $) (deepEqual $ (deepCopy $)) (merge $ $) (regexFind `{pattern}` ``) | len"
    );
    let levels = NESTING - 2;
    let calls = format!(
        "{{{{ {}{work}{} }}}}",
        "print (".repeat(levels),
        ")".repeat(levels)
    );
    let loops = format!(
        "{}{{{{ {work} }}}}{}",
        "{{ range 1 }}".repeat(levels),
        "{{ end }}".repeat(levels)
    );
    let thread = std::thread::Builder::new()
        .stack_size(2 << 20)
        .spawn(move || {
            [calls, loops].map(|source| Template::sprig(&source).unwrap().render(&deep).unwrap())
        });
    assert_eq!(thread.unwrap().join().unwrap(), ["5", "5"]);
}

#[test]
fn refuses_to_walk_a_dict_that_contains_itself() {
    let cycles =
        "{{ $a := dict }}{{ $b := dict }}{{ $_ := set $a `k` $a }}{{ $_ := set $b `k` $b }}";
    for walk in [
        "$a",
        "toJson $a",
        "quote $a",
        "deepCopy $a",
        "deepEqual $a $b",
        "merge $a $b",
    ] {
        assert_stops(Limit::ValueDepth, &[&format!("{cycles}{{{{ {walk} }}}}")]);
    }
}

#[test]
fn refuses_deep_lists_and_deep_data() {
    assert_stops(
        Limit::ValueDepth,
        &["{{ $l := list }}{{ range 100000 }}{{ $l = list $l }}{{ end }}"],
    );
    let deep = (0..=VALUE_DEPTH).fold(json!(1), |inner, _| json!({"a": inner}));
    let error = Template::plain("").unwrap().render(&deep).unwrap_err();
    assert_eq!(error.cause, Cause::Limit(Limit::ValueDepth));
}

#[test]
fn drops_a_long_chain_of_dicts_without_recursion() {
    let source = "{{ $d := dict }}{{ range 30000 }}{{ $d = dict `k` $d }}{{ end }}{{ len $d }}";
    assert_eq!(render(source).unwrap(), "1");
}

#[test]
fn refuses_long_text() {
    assert_stops(
        Limit::Text,
        &[
            "{{ repeat 9223372036854775807 `ab` }}",
            "{{ indent 9223372036854775807 `a` }}",
            "{{ repeat 10000 `\n` | nindent 10000 }}",
            "{{ $s := `a` }}{{ range 64 }}{{ $s = repeat 2 $s }}{{ end }}",
            "{{ $s := repeat 10000 `a` }}{{ replace `a` $s $s }}",
            "{{ $s := repeat 10000 `a` }}{{ regexReplaceAll `a` $s $s }}",
            "{{ $s := repeat 10000 `a` }}{{ wrapWith 1 $s $s }}",
            "{{ join (repeat 10000 `a`) (until 10000) }}",
            "{{ printf `%1000000d` (until 10) }}",
            "{{ range 100000 }}{{ `fifty bytes of output, written over and over again` }}{{ end }}",
        ],
    );
}

#[test]
fn refuses_long_lists() {
    assert_stops(
        Limit::Items,
        &[
            "{{ until 9223372036854775807 }}",
            "{{ untilStep 0 -9223372036854775807 -1 }}",
            "{{ seq 1000000000000 }}",
            "{{ repeat 200000 `a` | splitList `` }}",
            "{{ $l := list 1 }}{{ range 64 }}{{ $l = concat $l $l }}{{ end }}",
        ],
    );
}

#[test]
fn refuses_many_values() {
    assert_stops(
        Limit::Memory,
        &[
            "{{ range 1000 }}{{ $s := repeat 1000000 `a` }}{{ end }}",
            "{{ $d := dict }}{{ range 40 }}{{ $d = dict `a` $d `b` $d }}{{ end }}{{ deepCopy $d }}",
        ],
    );
}

#[test]
fn refuses_long_work() {
    assert_stops(
        Limit::Steps,
        &[
            "{{ range 9223372036854775807 }}{{ end }}",
            "{{ until 10000 | uniq }}",
            "{{ regexMatch (repeat 100 `(?i:[a-\\x{10ffff}])`) `a` }}",
            "{{ semverCompare (repeat 50000 `>1-a `) (print `1-` (repeat 100000 `a`)) }}",
            "{{ $s := `a` }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}",
            "{{ $s := repeat 1000000 `a` }}{{ range 1000 }}{{ contains `b` $s }}{{ end }}",
            "{{ regexFindAll `.*[^A]|A` (repeat 100000 `A`) -1 }}",
            "{{ $a := list }}{{ $b := list }}{{ range 60 }}{{ $a = list $a $a }}{{ $b = list $b $b }}{{ end }}{{ deepEqual $a $b }}",
        ],
    );
}
