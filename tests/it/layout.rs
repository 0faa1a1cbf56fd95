//! The repository keeps to what ARCHITECTURE.md says of it, and the links in its docs lead somewhere.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use kb::corpus::Document;
use regex::Regex;

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_under(folder: &str, ending: &str) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(project().join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|file| file.extension().is_some_and(|found| found == ending)).collect()
}

#[test]
fn a_module_uses_only_those_listed_before_it() {
    let architecture = fs::read_to_string(project().join("ARCHITECTURE.md")).unwrap();
    let rows = architecture.lines().filter(|line| line.starts_with("| "));
    let order: Vec<&str> = rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect();
    let used = Regex::new(r"\bcrate::(?:\{([^}]*)\}|(\w+))").unwrap();
    let mut backwards = BTreeSet::new();
    for file in files_under("src", "rs") {
        let top = file.strip_prefix(project().join("src")).unwrap().iter().next().unwrap().to_str().unwrap();
        let module = top.trim_end_matches(".rs");
        let Some(place) = order.iter().position(|listed| *listed == module) else {
            assert!(["lib", "main"].contains(&module), "ARCHITECTURE.md does not list {module}");
            continue;
        };
        for found in used.captures_iter(&fs::read_to_string(&file).unwrap()) {
            let names = found.extract::<1>().1[0].split(',').filter_map(|path| path.trim().split("::").next());
            let later = names.filter(|name| order[place + 1..].contains(name));
            backwards.extend(later.map(|name| format!("{module} uses {name}")));
        }
    }
    assert!(backwards.is_empty(), "{backwards:?}");
}

#[test]
fn every_link_in_the_docs_leads_to_a_file_and_a_heading() {
    let parse = |file: &Path| Document::parse("kb/page.md", fs::read_to_string(file).unwrap());
    let top = ["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(|name| project().join(name));
    let mut broken = Vec::new();
    for page in files_under("docs", "md").into_iter().chain(top) {
        for link in parse(&page).links.into_iter().filter(|link| !link.target.contains("://")) {
            let (path, anchor) = link.target.split_once('#').unwrap_or((&link.target, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let leads = target.exists() && (anchor.is_empty() || parse(&target).section_with_anchor(anchor).is_some());
            broken.extend((!leads).then(|| format!("{}: {}", page.display(), link.target)));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
