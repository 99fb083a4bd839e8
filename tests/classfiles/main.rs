//! The class-file parser, the verifier and the subroutine inliner, against real classes and HotSpot.
//!
//! `SEED` and `CASES` in the environment change what the random tests try, and how much.
//! `MODULES` lists the JDK modules to verify, or is `*`.

mod agreement;
mod generate;
mod hotspot;
mod limits;
mod mutate;
mod null_pointers;
mod world;

use std::sync::LazyLock;

use agreement::assert_agreement;
use fastrand::Rng;
use hotspot::Archive;
use peaberry_classfile::builder::u2s;
use peaberry_classfile::{ClassFile, Instruction, inline_subroutines, instructions};
use peaberry_harness::class_path_of;
use world::World;

/// From version 45 with `jsr`, to version 52.
static LIBRARIES: LazyLock<Archive> = LazyLock::new(|| {
    hotspot::collect(&class_path_of(&[
        "junit:junit:3.8.1",
        "commons-collections:commons-collections:2.1",
        "org.apache.ant:ant:1.7.0",
        "org.apache.commons:commons-lang3:3.14.0",
    ]))
});

/// Of the JDK's own version.
static COMPILER: LazyLock<Archive> = LazyLock::new(|| hotspot::collect("jdk.compiler"));

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn cases(mut make: impl FnMut(&mut Rng) -> Option<(String, Vec<u8>)>) -> Archive {
    let mut random = Rng::with_seed(setting("SEED", 1) as u64);
    std::iter::repeat_with(|| make(&mut random)).flatten().take(setting("CASES", 3000)).collect()
}

/// The class with its subroutines inlined; `None` if it has none.
fn inlined(bytes: &[u8]) -> Option<Vec<u8>> {
    let class = ClassFile::parse(bytes).unwrap();
    let mut result = None;
    for attribute in class.methods.iter().rev().filter_map(|method| method.attributes.find(&class.pool, "Code")) {
        let original = peaberry_classfile::Code::parse(attribute).unwrap();
        let outcome = inline_subroutines(&original, &class.pool);
        let Some(inlined) = outcome.unwrap_or_else(|error| panic!("{}: {error}: {attribute:?}", class.name())) else {
            continue;
        };
        let code = inlined.code();
        assert!(!instructions(code.bytecode).any(|(_, it)| matches!(it, Instruction::Jsr(_) | Instruction::Ret(_))));
        let header = u2s(&[code.max_stack, code.max_locals, 0, code.bytecode.len() as u16]);
        let new =
            [&header, code.bytecode, &u2s(&[code.handlers().len() as u16]), code.exception_table, &[0, 0]].concat();
        let old = mutate::span(bytes, attribute);
        let replacement = (new.len() as u32).to_be_bytes().into_iter().chain(new);
        result.get_or_insert_with(|| bytes.to_vec()).splice(old.start - 4..old.end, replacement);
    }
    result
}

/// Gives how many of the classes have subroutines.
fn assert_all_link(archive: &Archive) -> usize {
    let world = World::new(archive);
    let mut with_subroutines = 0;
    for (name, bytes) in archive {
        assert_eq!(world.judge(name, bytes, true).outcome, "linked", "{name}");
        if let Some(bytes) = inlined(bytes) {
            assert_eq!(world.judge(name, &bytes, true).outcome, "linked", "{name}, inlined");
            with_subroutines += 1;
        }
    }
    with_subroutines
}

#[test]
fn the_classes_of_the_jdk_link() {
    let classes = hotspot::collect(&std::env::var("MODULES").unwrap_or("java.base:jdk.compiler".into()));
    assert!(!classes.is_empty());
    println!("{} classes", classes.len());
    assert_all_link(&classes);
}

#[test]
fn old_libraries_link_with_and_without_subroutines() {
    assert!(assert_all_link(&LIBRARIES) > 10);
}

fn damaged_code(library: &Archive, versions: &[u16]) -> Archive {
    cases(|random| {
        let (name, bytes) = random.choice(library)?;
        let mut bytes = mutate::change_code(&mutate::with_one_method(bytes, random)?, random);
        if let Some(&version) = random.choice(versions).filter(|_| bytes[7] > 50 && random.bool()) {
            mutate::set_version(&mut bytes, version);
        }
        Some((name.clone(), bytes))
    })
}

#[test]
fn damaged_new_code_fares_as_on_hotspot() {
    assert_agreement(&COMPILER, &damaged_code(&COMPILER, &[]));
}

#[test]
fn damaged_old_code_fares_as_on_hotspot() {
    assert_agreement(&LIBRARIES, &damaged_code(&LIBRARIES, &[49, 50, 51]));
}

#[test]
fn damaged_files_fare_as_on_hotspot() {
    let library = [&COMPILER[..], &LIBRARIES[..]].concat();
    let damaged = cases(|random| {
        let (name, bytes) = random.choice(&library).filter(|(_, bytes)| bytes.len() < 2500)?;
        let mut bytes = mutate::with_one_method(bytes, random)?;
        let length = bytes.len();
        match random.u8(..20) {
            0 => bytes.resize(random.usize(..length + 9), 0),
            1 => mutate::set_version(&mut bytes, random.u16(44..72)),
            // The constant pool is most of a file, and the least varied part.
            2..8 => mutate::change_byte(&mut bytes, 0..length, random),
            _ => mutate::change_byte(&mut bytes, length.saturating_sub(200)..length, random),
        }
        Some((name.clone(), bytes))
    });
    assert_agreement(&library, &damaged);
}

#[test]
fn references_are_assigned_and_merged_as_on_hotspot() {
    assert_agreement(&vec![], &cases(|random| Some(("Sample".into(), generate::use_of_references(random)))));
}

#[test]
fn tangled_subroutines_fare_as_on_hotspot() {
    assert_agreement(&vec![], &cases(|random| Some(("Sample".into(), generate::tangle(random)))));
}

#[test]
fn inlined_subroutines_take_the_same_path() {
    let (nothing, name) = (Archive::new(), "Runnable");
    let world = World::new(&nothing);
    let originals = cases(|random| {
        let bytes = generate::finally_blocks(random);
        (world.judge(name, &bytes, false).outcome == "linked" && inlined(&bytes).is_some())
            .then(|| (name.into(), bytes))
    });
    let copies = originals.iter().map(|(name, bytes)| (name.clone(), inlined(bytes).unwrap())).collect();
    for (original, copy) in hotspot::judge(&nothing, &originals).iter().zip(hotspot::judge(&nothing, &copies)) {
        assert!(original.outcome.starts_with("gives"), "{}", original.outcome);
        assert_eq!(copy.outcome, original.outcome);
    }
}
