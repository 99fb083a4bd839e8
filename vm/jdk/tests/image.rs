//! Reads the installed JDK's image, and compressed and damaged forms of it.

use std::fs;
use std::process::Command;

use peaberry_jdk::{Jdk, ModuleImage};

const CLASSES: [&str; 4] =
    ["java/lang/Object", "java/lang/Long", "java/util/Map$Entry", "java/util/concurrent/ConcurrentHashMap"];

fn jdk() -> Jdk {
    Jdk::locate().unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn finds_classes_and_resources_with_their_module() {
    let jdk = jdk();
    let image = jdk.open_image().unwrap();
    for (name, expected) in [("java/lang/Object", "java.base"), ("java/util/logging/Level", "java.logging")] {
        let (module, class) = image.find_class(name).unwrap();
        assert_eq!(module, expected);
        assert_eq!(class[..4], [0xCA, 0xFE, 0xBA, 0xBE]);
        assert_eq!(class[6..8], jdk.release.class_file_version().to_be_bytes());
        assert_eq!(image.find(module, format!("{name}.class")), Some(class));
    }
    assert!(image.find("java.base", "module-info.class").is_some());
    assert!(image.find("java.sql", "java/lang/Object.class").is_none());
    for absent in ["", "/", "Object", "java/Object", "java/lang/Objec", "java.lang/Object", "java/lang/Object.class"] {
        assert!(image.find_class(absent).is_none(), "{absent}");
    }
}

#[test]
fn compressed_images_hold_the_same_classes() {
    let jdk = jdk();
    let plain = jdk.open_image().unwrap();
    // Level 1 shares strings and level 2 is zlib. The filter keeps jlink quick.
    for level in [1, 2] {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().join("image");
        let compress = format!("--compress={level}:filter=**/Object.class,**/Long.class,**/java/util/**Map*.class");
        let mut jlink = Command::new(jdk.tool("jlink"));
        let output = jlink.args(["--add-modules=java.base", &compress, "--output"]).arg(&home).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let image = Jdk::at(home).unwrap().open_image().unwrap();
        assert!(matches!(image.find_class("java/lang/Long"), Some((_, std::borrow::Cow::Owned(_)))));
        for name in CLASSES {
            assert!(image.find_class(name) == plain.find_class(name), "{name} at level {level}");
        }
    }
}

#[test]
fn a_damaged_image_is_refused_or_yields_nothing() {
    let whole = fs::read(jdk().home.join("lib/modules")).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let open = |bytes: &[u8]| {
        fs::write(scratch.path().join("modules"), bytes).unwrap();
        ModuleImage::open(scratch.path().join("modules"))
    };
    for length in [0, 3, 28, 1000] {
        assert!(open(&whole[..length]).is_err(), "{length} bytes");
    }
    let mut noise = whole[..8 << 20].to_vec();
    let mut state = 1u32;
    for byte in &mut noise[28..] {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        // Mostly zero, so that many offsets stay in range and lookups get far.
        *byte = if state >> 30 == 0 { (state >> 16) as u8 } else { 0 };
    }
    let image = open(&noise).unwrap();
    assert!((0..20_000).all(|number| image.find_class(format!("p{number}/C")).is_none()));
}
