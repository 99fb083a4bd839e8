//! The lines of source around a place.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::report::{Block, Text};

const CONTEXT: usize = 2;

pub struct Sources {
    roots: Vec<PathBuf>,
    files: RefCell<HashMap<PathBuf, Vec<String>>>,
}

impl Sources {
    /// A program that is run from source needs no root.
    pub fn new(roots: &[PathBuf], program: &[OsString]) -> Result<Self> {
        let is_source = |path: &PathBuf| path.extension().is_some_and(|end| end == "java") && path.is_file();
        let roots: Vec<_> = roots.iter().cloned().chain(program.iter().map(PathBuf::from).filter(is_source)).collect();
        match roots.iter().find(|root| !root.exists()) {
            Some(root) => Err(format!("--sources: {} does not exist", root.display()).into()),
            None => Ok(Self { roots, files: RefCell::default() }),
        }
    }

    pub fn around(&self, method: &str, file: Option<&str>, line: Option<u16>) -> Option<Block> {
        // Only the last part of the name counts, so that a class file cannot point outside the roots.
        let (name, line) = (Path::new(file?).file_name()?, usize::from(line?));
        let package = method.rsplitn(3, '.').nth(2).unwrap_or_default();
        let path = PathBuf::from_iter(package.split(['.', '/'])).join(name);
        let mut files = self.files.borrow_mut();
        let lines = files.entry(path).or_insert_with_key(|path| {
            let file = |root: &PathBuf| if root.file_name() == Some(name) { root.clone() } else { root.join(path) };
            let bytes = self.roots.iter().find_map(|root| fs::read(file(root)).ok()).unwrap_or_default();
            String::from_utf8_lossy(&bytes).lines().map(String::from).collect()
        });
        let shown = |number: usize| {
            let text = lines.get(number.checked_sub(1)?)?.replace('\t', "    ");
            Some((number, Text::from(format!("{text:.240}"))))
        };
        shown(line)?;
        Some(Block::Source((line.saturating_sub(CONTEXT)..=line + CONTEXT).filter_map(shown).collect(), line))
    }
}

/// `File.java:12`, or as much of that as the class file tells.
pub fn place(file: Option<&str>, line: Option<u16>) -> Option<String> {
    let (file, line) = (file.map(|file| file.rsplit('/').next().unwrap_or(file)), line?);
    Some(file.map_or(format!("line {line}"), |file| format!("{file}:{line}")))
}
