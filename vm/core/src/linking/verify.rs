//! The loaded classes as the verifier sees them.

use peaberry_classfile::{ClassFile, Mutf8};
use peaberry_runtime::class::Signature;
use peaberry_runtime::{ClassRef, Mutator, Thrown, Throws};
use peaberry_verifier::transcript::{self, Transcriber};
use peaberry_verifier::{Hierarchy, VerifyFailure};

use crate::cache::checks::Record;
use crate::{loading, vm};

pub(super) fn verify(thread: &mut Mutator, class: ClassRef) -> Throws<()> {
    let record = Record(std::mem::take(&mut class.verification.lock()));
    let is_known = record.transcript().map_or(Ok(false), |it| transcript::holds(it, &mut Loaded { thread, class }))?;
    if is_known && !vm().options.verifies_cache {
        return Ok(());
    }
    // A class keeps its members in another form than the verifier's.
    let file = ClassFile::parse(class.bytes()).expect("the class has been parsed before");
    if !record.is_kept() {
        return verify_version(thread, class, &file);
    }
    let mut transcriber = Transcriber::new(Loaded { thread, class });
    let outcome = peaberry_verifier::verify(&file, vm().jdk.release, &mut transcriber);
    match (transcriber.finish(), &outcome) {
        (facts, _) if is_known => {
            assert!(outcome.is_ok() && record.transcript() == Some(&facts), "VerifyCache: {class} verifies otherwise")
        }
        (facts, Ok(())) => record.note_verified(&facts),
        (_, Err(_)) => {}
    }
    raise(thread, outcome)
}

/// Verifies a class file as that of `class`.
pub fn verify_version(thread: &mut Mutator, class: ClassRef, file: &ClassFile) -> Throws<()> {
    let outcome = peaberry_verifier::verify(file, vm().jdk.release, &mut Loaded { thread, class });
    raise(thread, outcome)
}

fn raise(thread: &mut Mutator, outcome: Result<(), VerifyFailure<Thrown>>) -> Throws<()> {
    match outcome {
        Ok(()) => Ok(()),
        Err(VerifyFailure::Verify(message)) => throw!(thread, VerifyError, "{message}"),
        Err(VerifyFailure::ClassFormat(message)) => throw!(thread, ClassFormatError, "{message}"),
        Err(VerifyFailure::Load(thrown)) => Err(thrown),
    }
}

struct Loaded<'a, 's> {
    thread: &'a mut Mutator<'s>,
    class: ClassRef,
}

impl Hierarchy for Loaded<'_, '_> {
    type Class = ClassRef;
    type Error = Thrown;

    fn current(&self) -> ClassRef {
        self.class
    }

    fn is_hidden(&self) -> bool {
        self.class.is_hidden
    }

    fn load(&mut self, name: &Mutf8) -> Throws<ClassRef> {
        loading::resolve_for(self.thread, self.class, name)
    }

    fn name(&self, class: ClassRef) -> &Mutf8 {
        class.name
    }

    fn superclass(&self, class: ClassRef) -> Option<ClassRef> {
        class.superclass
    }

    fn is_interface(&self, class: ClassRef) -> bool {
        class.is_interface()
    }

    fn declared_access(&self, class: ClassRef, name: &Mutf8, descriptor: &Mutf8) -> Option<u16> {
        match descriptor.first() {
            Some(b'(') => class.declared_method(Signature::new(name, descriptor)).map(|method| method.member.access),
            _ => class.declared_field(name, descriptor).map(|field| field.member.access),
        }
    }

    fn in_current_package(&self, class: ClassRef) -> bool {
        class.shares_package_with(self.class)
    }
}
