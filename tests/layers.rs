//! Imports point down: between the crates, and between the top-level modules of each.
//!
//! A crate's root lists its modules in groups, with blank lines between. Modules may import each other in a circle only
//! within a group whose comment calls it a knot. Where the root says that its groups are in order, that is checked too.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use peaberry_harness::repository;

/// From the bottom up.
const CRATES: [&str; 18] = [
    "runtime/release",
    "runtime/classfile",
    "runtime/verifier",
    "runtime/layout",
    "runtime/platform",
    "runtime/core",
    "jit/ir",
    "jit/backend",
    "vm/formats",
    "vm/jdk",
    "vm/options",
    "vm/core",
    "vm/library",
    "vm/jvmti",
    "vm/tools",
    "vm/boot",
    "vm/libjvm",
    "tests/harness",
];
const IN_ORDER: &str = "// A module imports only from the groups above its own.";
const LARGEST_KNOT: usize = 8;

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Without its comments and its tests.
fn code_in(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| code_in(&entry.unwrap().path())).collect();
    }
    let text = if path.extension().is_some_and(|extension| extension == "rs") { read(path) } else { String::new() };
    let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    lines.filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| [line, "\n"]).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// The first name of each path that starts with `crate::`, through braces.
fn first_names(code: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for rest in code.split("crate::").skip(1) {
        names.extend(words(rest).next());
        let mut depth = 0;
        for (at, letter) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (0, _) => break,
                (1, ',') if !rest[at + 1..].trim_start().starts_with('}') => names.extend(words(&rest[at..]).next()),
                _ => {}
            }
        }
    }
    names
}

struct Module {
    group: usize,
    is_in_knot: bool,
    imports: BTreeSet<String>,
}

fn modules(root: &str, code_of: impl Fn(&str) -> String) -> BTreeMap<String, Module> {
    let (mut modules, mut origins) = (BTreeMap::<String, Module>::new(), BTreeMap::new());
    for (group, text) in root.split("\n\n").enumerate() {
        for name in
            text.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'))
        {
            modules.insert(
                name.into(),
                Module { group, is_in_knot: text.contains("// The knot"), imports: BTreeSet::new() },
            );
            origins.insert(name, name);
        }
    }
    // A name that the root exports again counts for the module that it comes from.
    for (module, names) in root.split("use ").skip(1).filter_map(|rest| rest.split_once(';')?.0.split_once("::")) {
        words(names)
            .filter(|_| modules.contains_key(module))
            .for_each(|name| _ = origins.entry(name).or_insert(module));
    }
    for (name, module) in &mut modules {
        let code = code_of(name);
        let imported = first_names(&code).into_iter().filter_map(|first| origins.get(first));
        module.imports = imported.filter(|&other| other != name).map(|&other| other.into()).collect();
    }
    modules
}

fn reaches<'a>(modules: &'a BTreeMap<String, Module>, from: &'a str, to: &str, seen: &mut BTreeSet<&'a str>) -> bool {
    from == to || (seen.insert(from) && modules[from].imports.iter().any(|next| reaches(modules, next, to, seen)))
}

fn faults(root: &str, code_of: impl Fn(&str) -> String) -> Vec<String> {
    let (modules, mut faults) = (modules(root, code_of), Vec::new());
    for (name, module) in &modules {
        let knot = modules.values().filter(|other| other.is_in_knot && other.group == module.group).count();
        faults.extend((knot > LARGEST_KNOT).then(|| format!("{name} is in a knot of {knot}")));
        for (import, other) in module.imports.iter().map(|import| (import, &modules[import])) {
            if module.is_in_knot && other.group == module.group {
                continue;
            } else if root.contains(IN_ORDER) && other.group >= module.group {
                faults.push(format!("{name} imports {import}, which is not below it"));
            } else if !root.contains(IN_ORDER) && reaches(&modules, import, name, &mut BTreeSet::new()) {
                faults.push(format!("{name} imports {import}, which leads back to it"));
            }
        }
    }
    faults
}

#[test]
fn modules_import_only_from_below() {
    let found = CRATES.iter().flat_map(|folder| {
        let source = repository().join(folder).join("src");
        let code_of = |name: &str| {
            let places = [source.join(name), source.join(format!("{name}.rs"))];
            places.iter().filter(|place| place.exists()).map(|place| code_in(place)).collect()
        };
        faults(&read(&source.join("lib.rs")), code_of).into_iter().map(move |fault| format!("{folder}: {fault}"))
    });
    assert_eq!(found.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn crates_depend_only_on_those_below() {
    let manifests = CRATES.map(|folder| read(&repository().join(folder).join("Cargo.toml")));
    for (level, manifest) in manifests.iter().enumerate() {
        let dependencies = manifest.split("[dev-dependencies]").next().unwrap();
        for (folder, higher) in CRATES.iter().zip(&manifests).skip(level) {
            let name = higher.split('"').nth(1).unwrap();
            assert!(!dependencies.contains(&format!("\n{name}.")), "{} depends on {folder}", CRATES[level]);
        }
    }
    for entry in ["runtime", "jit", "vm"].iter().flat_map(|top| fs::read_dir(repository().join(top)).unwrap()) {
        let path = entry.unwrap().path();
        let is_listed = CRATES.iter().any(|folder| path.ends_with(folder));
        assert!(is_listed || !path.join("Cargo.toml").exists(), "{} has no place in the order", path.display());
    }
}

#[test]
fn an_import_that_points_up_is_found() {
    let code_of =
        |name: &str| if name == "low" { "use crate::{other::{a, b}, High};" } else { "crate::low::f()" }.to_string();
    let root = "mod low;\n\nmod high;\n\npub use high::High;\n";
    assert_eq!(faults(&format!("{IN_ORDER}\n{root}"), code_of), ["low imports high, which is not below it"]);
    assert_eq!(faults(root, code_of).len(), 2);
    assert_eq!(faults("// The knot\nmod low;\nmod high;\n\npub use high::High;\n", code_of), [""; 0]);
}
