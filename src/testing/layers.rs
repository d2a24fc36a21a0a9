//! The order of the folders in `docs/architecture.md` is the code's.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::project_path;

/// The file of `module`, which the file `parent` declares.
fn file_of(parent: &Path, module: &str) -> PathBuf {
    let is_root = parent.ends_with("mod.rs") || parent.ends_with("lib.rs");
    let stem = if is_root {
        parent.with_file_name(module)
    } else {
        parent.with_extension("").join(module)
    };
    if stem.is_dir() {
        stem.join("mod.rs")
    } else {
        stem.with_extension("rs")
    }
}

/// What is compiled into the product: no comment, and no module under `#[cfg(test)]`.
fn product_code(text: &str) -> String {
    let tests = r"(?ms)^#\[cfg\(test\)\]\n(pub\S* )?mod \w+(;| \{.*?^\})|^ *//[^\n]*";
    Regex::new(tests)
        .unwrap()
        .replace_all(text, "")
        .into_owned()
}

/// The top folders that `code` names, from a module that is `depth` below the crate's root.
fn imports(code: &str, depth: usize) -> Vec<String> {
    let path = Regex::new(&format!(
        r"\b(?:crate::|(?:super::){{{depth}}})(\w+|\{{[^;]*\}})"
    ))
    .unwrap();
    let word = Regex::new(r"(?:^|[{,]\s*)(\w+)").unwrap();
    let paths = path
        .captures_iter(code)
        .map(|found| found.get(1).unwrap().as_str());
    paths
        .flat_map(|path| word.captures_iter(path).map(|found| found[1].to_owned()))
        .collect()
}

/// The files that `file` declares as modules, with their names.
fn modules(file: &Path, code: &str) -> Vec<(String, PathBuf)> {
    let module = Regex::new(r"(?m)^(?:pub\S* )?mod (\w+);").unwrap();
    module
        .captures_iter(code)
        .map(|found| (found[1].to_owned(), file_of(file, &found[1])))
        .collect()
}

#[test]
fn a_folder_imports_only_those_before_it() {
    let page = fs::read_to_string(project_path("docs/architecture.md")).unwrap();
    let order: Vec<_> = page
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split('`').next())
        .collect();
    let read = |file: &Path| product_code(&fs::read_to_string(file).unwrap());
    let root = project_path("src/lib.rs");
    let folders = modules(&root, &read(&root));
    assert_eq!((order.len(), folders.len()), (10, 10));

    let mut upward = Vec::new();
    for (folder, file) in folders {
        let later = &order[order.iter().position(|listed| *listed == folder).unwrap() + 1..];
        let mut files = vec![(file, 1)];
        while let Some((file, depth)) = files.pop() {
            let code = read(&file);
            // What `lib.rs` exports would be a way around the order.
            let is_later = |name: &String| {
                later.contains(&name.as_str())
                    || (!order.contains(&name.as_str()) && code.contains(&format!("crate::{name}")))
            };
            let found = imports(&code, depth).into_iter().filter(is_later);
            upward.extend(found.map(|name| format!("{} imports {name}", file.display())));
            files.extend(
                modules(&file, &code)
                    .into_iter()
                    .map(|(_, file)| (file, depth + 1)),
            );
        }
    }
    assert_eq!(upward, [""; 0]);
}

#[test]
fn every_spelling_of_an_import_is_seen_and_only_tests_are_left_out() {
    let text = "use crate::a::B;\nuse crate::{b, c::D};\nuse super::super::d;\nuse super::near;\n\
                // crate::comment\n#[cfg(test)]\nmod tests {\n    use crate::unit;\n}\n\
                fn late() { crate::e::run() }\n";
    assert_eq!(imports(&product_code(text), 2), ["a", "b", "c", "d", "e"]);
}
