//! Holds the imports of `src/` to the layers that docs/architecture.md describes.

mod paths;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use self::paths::{Mention, SourceFile};
use crate::support::lake::read_folder;

/// A folder may import from the lines below its own.
const LAYERS: &[&[&str]] = &[
    &["harness", "schemas"],
    &["cli"],
    &["server", "kafka"],
    &["ingest"],
    &["sinks"],
    &["chargeback"],
    &["query"],
    &["lake"],
    &["costing"],
    &["usage", "bills"],
    &["tables"],
    &["base"],
];

/// The only folders that may name a crate, or `None` if all may.
fn folders_allowed(crate_name: &str) -> Option<&'static [&'static str]> {
    match crate_name {
        "clap" | "clap_complete" => Some(&["cli"]),
        "rdkafka" => Some(&["kafka", "cli"]),
        _ => None,
    }
}

fn layer_of(folder: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&folder))
}

/// A module's path from the crate's root, which itself is empty.
type Module = Vec<String>;

struct Sources(BTreeMap<Module, SourceFile>);

impl Sources {
    /// Takes each file's path under `src/`, and its text.
    fn parse<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut modules = BTreeMap::new();
        for (path, text) in files {
            let module = match path.trim_end_matches(".rs").trim_end_matches("/mod") {
                "main" => continue,
                "lib" => Module::new(),
                path => path.split('/').map(str::to_owned).collect(),
            };
            modules.insert(module, SourceFile::parse(text));
        }
        Self(modules)
    }

    fn violations(&self) -> Vec<String> {
        let mut violations = self.layer_violations();
        violations.extend(self.cycles());
        violations.into_iter().collect()
    }

    fn layer_violations(&self) -> BTreeSet<String> {
        let mut violations = BTreeSet::new();
        for (module, file) in &self.0 {
            let Some(folder) = module.first() else { continue };
            let Some(layer) = layer_of(folder) else {
                violations.insert(format!("{folder} is in no layer"));
                continue;
            };
            let name = module.join("::");
            for mention in &file.mentions {
                let first = &mention.segments[0];
                if folders_allowed(first).is_some_and(|allowed| !allowed.contains(&folder.as_str())) {
                    violations.insert(format!("{name} uses {first}"));
                }
                let Some(target) = self.target(module, mention) else {
                    continue;
                };
                let Some(other) = target.first() else { continue };
                if other != folder && layer_of(other).is_some_and(|other_layer| other_layer <= layer) {
                    violations.insert(format!("{name} imports {other}, which is not below {folder}"));
                }
            }
        }
        violations
    }

    /// Finds the modules of one folder that reach each other. A subfolder counts as one module, and so does
    /// the folder's own `mod.rs`.
    fn cycles(&self) -> BTreeSet<String> {
        let mut folders: BTreeMap<&[String], Graph> = BTreeMap::new();
        for (module, file) in &self.0 {
            if self.is_test_module(module) {
                continue;
            }
            for mention in &file.mentions {
                let Some(target) = self.target(module, mention) else {
                    continue;
                };
                let shared = module
                    .iter()
                    .zip(&target)
                    .take_while(|(ours, theirs)| ours == theirs)
                    .count();
                let reexports_a_child = mention.is_reexport && shared == module.len();
                if shared == 0 || target == *module || mention.is_in_test || reexports_a_child {
                    continue;
                }
                let member = |path: &Module| path.get(shared).cloned().unwrap_or("mod.rs".to_owned());
                let graph = folders.entry(&module[..shared]).or_default();
                graph.entry(member(module)).or_default().insert(member(&target));
            }
        }
        let mut cycles = BTreeSet::new();
        for (folder, graph) in &folders {
            for start in graph.keys() {
                if let Some(cycle) = shortest_cycle(graph, start) {
                    cycles.insert(format!(
                        "a cycle in {}: {}",
                        folder.join("::"),
                        cycle.join(" -> ")
                    ));
                }
            }
        }
        cycles
    }

    fn is_test_module(&self, module: &[String]) -> bool {
        (0..module.len()).any(|depth| {
            let parent = self.0.get(&module[..depth]);
            parent.is_some_and(|parent| parent.test_modules.contains(&module[depth]))
        })
    }

    /// The module that defines what `mention` names, or `None` if it does not start at a module of ours.
    fn target(&self, module: &Module, mention: &Mention) -> Option<Module> {
        let path = self.path_from_root(module, mention)?;
        let length = (0..=path.len()).rfind(|&length| self.0.contains_key(&path[..length]))?;
        let holder = path[..length].to_vec();
        if holder == *module {
            return Some(holder);
        }
        // The holder may only pass on a name that it imports itself.
        let import = self.0[&holder].mentions.iter().find(|import| {
            let name = import.imported_as.as_ref();
            import.inline_modules.is_empty() && name.is_some() && name == path.get(length)
        });
        let origin = import.and_then(|import| self.target(&holder, import));
        match origin {
            // Taking a lower folder's item through a higher folder still imports the higher one.
            Some(origin) if holder.is_empty() || origin.first() == holder.first() => Some(origin),
            _ => Some(holder),
        }
    }

    fn path_from_root(&self, module: &Module, mention: &Mention) -> Option<Vec<String>> {
        let mut path = [module.as_slice(), &mention.inline_modules].concat();
        let first = &mention.segments[0];
        let is_child = self
            .0
            .contains_key(&[path.as_slice(), &mention.segments[..1]].concat());
        if !is_child && !["crate", "super", "self"].contains(&first.as_str()) {
            return None;
        }
        for segment in &mention.segments {
            match segment.as_str() {
                "crate" => path.clear(),
                "super" => path.truncate(path.len() - 1),
                "self" => {}
                _ => path.push(segment.clone()),
            }
        }
        Some(path)
    }
}

/// For each module, the modules that it imports.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// The shortest way from `start` back to it. It passes only greater names, so that each cycle is found once.
fn shortest_cycle<'a>(graph: &'a Graph, start: &'a str) -> Option<Vec<&'a str>> {
    let mut ways = std::collections::VecDeque::from([vec![start]]);
    let mut seen = BTreeSet::new();
    while let Some(way) = ways.pop_front() {
        for next in graph.get(*way.last()?).into_iter().flatten() {
            let longer = [way.as_slice(), &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if next.as_str() > start && seen.insert(next) {
                ways.push_back(longer);
            }
        }
    }
    None
}

#[test]
fn imports_point_down_the_layers_and_form_no_cycle() {
    let mut files = BTreeMap::new();
    read_folder(Path::new("src"), "", &mut files);
    files.retain(|path, _| path.ends_with(".rs"));
    assert!(files.contains_key("lib.rs"), "run this in the package's folder");
    let texts = files
        .iter()
        .map(|(path, bytes)| (path.as_str(), str::from_utf8(bytes).unwrap()));
    let violations = Sources::parse(texts).violations();
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
}

/// Checks made-up files, beside empty ones for a few folders.
#[track_caller]
fn assert_finds(files: &[(&str, &str)], expected: &[&str]) {
    let empty = [
        "lib.rs",
        "cli/mod.rs",
        "lake/mod.rs",
        "usage/mod.rs",
        "bills/mod.rs",
        "base/mod.rs",
    ];
    let all = empty
        .into_iter()
        .map(|path| (path, ""))
        .chain(files.iter().copied());
    assert_eq!(Sources::parse(all).violations(), expected, "in {files:?}");
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    for source in [
        "use crate::cli::Options;",
        "use crate::{base::{Day, Money as Amount}, cli::{self}};",
        "use {std::fmt, crate::cli::*};",
        "pub use super::super::cli;",
        "fn f<'a>(quote: &'a char) { if *quote == '\"' { crate::cli::run::<u8>(); } }",
        "#[cfg(test)] mod tests { use super::super::super::cli::Options; }",
    ] {
        assert_finds(
            &[("lake/keys.rs", source)],
            &["lake::keys imports cli, which is not below lake"],
        );
    }
}

#[test]
fn a_sideways_import_is_found() {
    assert_finds(
        &[("usage/rows.rs", "use crate::bills::Line;")],
        &["usage::rows imports bills, which is not below usage"],
    );
}

#[test]
fn downward_imports_comments_and_texts_pass() {
    let source = r##"
        use crate::{base::Day, usage};
        /// Unlike [`crate::cli::run`], or /* clap::Parser */
        const TEXTS: [&str; 2] = ["\" crate::cli::run", r#"" crate::cli::run"#];
        /* use rdkafka::Message; */
    "##;
    assert_finds(
        &[
            ("lake/keys.rs", source),
            ("schemas.rs", "use crate::{cli, lake};"),
        ],
        &[],
    );
}

#[test]
fn an_unknown_folder_is_found() {
    assert_finds(&[("helpers/mod.rs", "")], &["helpers is in no layer"]);
}

#[test]
fn clap_and_rdkafka_are_found_outside_their_folders() {
    let both = "use rdkafka::Message; #[derive(clap::Args)] struct Options;";
    assert_finds(
        &[
            ("cli/demo.rs", both),
            ("kafka/mod.rs", both),
            ("lake/keys.rs", both),
        ],
        &[
            "kafka uses clap",
            "lake::keys uses clap",
            "lake::keys uses rdkafka",
        ],
    );
}

#[test]
fn a_cycle_is_found_through_reexports_and_subfolders() {
    assert_finds(
        &[
            ("lake/mod.rs", "mod a; mod b; mod c; pub use c::Inner as C;"),
            ("lake/a.rs", "use super::b::B;"),
            ("lake/b/mod.rs", "mod inner;"),
            ("lake/b/inner.rs", "fn f(c: crate::lake::C) {}"),
            ("lake/c.rs", "#[cfg(test)] mod tests {} use super::a::A;"),
        ],
        &["a cycle in lake: a -> b -> c -> a"],
    );
}

#[test]
fn a_parent_is_in_a_cycle_only_if_it_uses_its_child() {
    let child = ("lake/a.rs", "use super::Lake;");
    assert_finds(
        &[("lake/mod.rs", "mod a; pub(crate) use a::A; struct Lake;"), child],
        &[],
    );
    assert_finds(
        &[("lake/mod.rs", "mod a; struct Lake(a::A);"), child],
        &["a cycle in lake: a -> mod.rs -> a"],
    );
}

#[test]
fn test_modules_close_no_cycle() {
    assert_finds(
        &[
            ("lake/a.rs", "use super::b::B;"),
            (
                "lake/b/mod.rs",
                "#[cfg(test)] mod cases; #[cfg(test)] mod tests { use crate::lake::a::A; }",
            ),
            ("lake/b/cases.rs", "use crate::lake::a::A;"),
        ],
        &[],
    );
}
