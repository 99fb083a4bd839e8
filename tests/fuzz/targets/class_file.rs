//! Takes bytes through format checking and verification, and then through what relies on those.

#![no_main]

use peaberry_classfile::{ClassFile, FormatOptions, InlineError, Mutf8, Mutf8Buf};
use peaberry_classfile::{access, inline_subroutines, instructions, null_pointer_message};
use peaberry_verifier::transcript::{Transcriber, holds};
use peaberry_verifier::{Hierarchy, verify};

const OBJECT: usize = 0;
const THROWABLE: usize = 1;
const CURRENT: usize = 2;

/// Makes up each class from its name, and leans towards answers that let verification go on.
struct Invented(Vec<Mutf8Buf>);

impl Hierarchy for Invented {
    type Class = usize;
    type Error = ();

    fn current(&self) -> usize {
        CURRENT
    }

    fn load(&mut self, name: &Mutf8) -> Result<usize, ()> {
        assert!(!name.starts_with(b"["));
        if name.ends_with(b"?") {
            return Err(());
        }
        Ok(self.0.iter().position(|known| **known == *name).unwrap_or_else(|| {
            self.0.push(name.to_owned());
            self.0.len() - 1
        }))
    }

    fn name(&self, class: usize) -> &Mutf8 {
        &self.0[class]
    }

    fn superclass(&self, class: usize) -> Option<usize> {
        let is_thrown = self.0[class].ends_with(b"Exception") || self.0[class].ends_with(b"Error");
        (class != OBJECT).then_some(if is_thrown { THROWABLE } else { OBJECT })
    }

    fn is_interface(&self, class: usize) -> bool {
        class > CURRENT && !self.0[class].len().is_multiple_of(4)
    }

    fn declared_access(&self, _: usize, name: &Mutf8, _: &Mutf8) -> Option<u16> {
        Some(if name == "clone" { access::PROTECTED } else { access::PUBLIC })
    }

    fn in_current_package(&self, class: usize) -> bool {
        class == CURRENT
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let unchecked = ClassFile::parse(bytes);
    for release in peaberry_jdk::Release::ALL {
        let options = FormatOptions { class_name: None, release, preview: true };
        let Ok(class) = ClassFile::parse_checked(bytes, &options) else { continue };
        assert!(unchecked.is_ok());
        let names = [Mutf8::new(b"java/lang/Object"), Mutf8::new(b"java/lang/Throwable"), class.name()];
        let invented = || Invented(names.map(ToOwned::to_owned).into());
        let mut transcriber = Transcriber::new(invented());
        if verify(&class, release, &mut transcriber).is_err() {
            continue;
        }
        assert_eq!(holds(&transcriber.finish(), &mut invented()), Ok(true));
        for (method, code) in class.methods.iter().filter_map(|method| Some((method, method.code(&class.pool)?))) {
            assert_ne!(inline_subroutines(&code, &class.pool).err(), Some(InlineError::Malformed));
            // Each message takes a pass over the method.
            for (bci, _) in instructions(code.bytecode).step_by(1 + code.bytecode.len() / 16) {
                null_pointer_message(&class, method, bci);
            }
        }
    }
});
