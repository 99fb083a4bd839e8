//! Names for classes and methods that are the same in every run. They only say where to look: what is found is checked.

use std::ffi::OsStr;
use std::sync::LazyLock;

use parking_lot::Mutex;
use peaberry_classfile::{BasicType, Constant};
use peaberry_runtime::{BodyRef, ClassRef, Loader};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use twox_hash::XxHash3_64;

use crate::{primitives, vm};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClassKey {
    element: u64,
    dimensions: u8,
}

/// Holds its classes weakly. Only a running thread locks it.
#[derive(Default)]
struct Index {
    /// Those that are not in the map yet. A cold run never gets to that.
    new: Vec<ClassRef>,
    by_key: FxHashMap<u64, SmallVec<[ClassRef; 1]>>,
}

static INDEX: LazyLock<Mutex<Index>> = LazyLock::new(Mutex::default);

pub(super) fn mix(seed: u64, bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot_with_seed(seed, bytes)
}

/// Without the address that ends the name of a hidden class, and the number that JDK 17 gives a lambda.
pub fn stable_name(name: &[u8]) -> &[u8] {
    let Some(end) = name.windows(3).rposition(|it| matches!(it, [b'/' | b'+', b'0', b'x'])) else { return name };
    &name[..name[..end].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)]
}

/// Hidden classes that share a name differ in what they refer to.
fn hash(class: ClassRef) -> u64 {
    let named = mix(0, stable_name(class.name));
    let Some(file) = class.file().filter(|_| class.is_hidden) else { return named };
    let members = (1..file.pool.len()).filter_map(|index| match file.pool.get(index as u16)? {
        Constant::Field(member) | Constant::Method(member) => {
            let holder = if member.class_index == file.this_class { member.name } else { member.class_name };
            Some([holder, member.name, member.descriptor])
        }
        Constant::String(text) | Constant::Class(text) if index as u16 != file.this_class => Some([text; 3]),
        _ => None,
    });
    let declared = class.methods.iter().map(|method| [method.name(), method.member.descriptor]);
    let interfaces = class.interfaces.iter().map(|interface| interface.name);
    members.flatten().chain(declared.flatten()).chain(interfaces).fold(named, |hash, text| mix(hash, text))
}

impl ClassKey {
    pub fn of(class: ClassRef) -> Self {
        let dimensions = class.name.iter().take_while(|&&byte| byte == b'[').count() as u8;
        Self { element: hash(class.element_class()), dimensions }
    }

    /// A class that has this key: the one that the loader knows, or else the latest. The thread must be running.
    pub fn find(self, loader: &Loader) -> Option<ClassRef> {
        let Index { new, by_key } = &mut *INDEX.lock();
        if by_key.is_empty() {
            use BasicType::*;
            new.extend([Boolean, Byte, Char, Short, Int, Long, Float, Double].map(primitives::class_of));
        }
        new.drain(..).for_each(|class| by_key.entry(hash(class)).or_default().push(class));
        let element = match &by_key.get(&self.element)?[..] {
            [only] => *only,
            all => *all.iter().find(|class| loader.find(class.name) == Some(class)).or(all.last())?,
        };
        (0..self.dimensions).try_fold(element, |class, _| class.array_class.get())
    }
}

pub fn note_class(class: ClassRef) {
    if crate::cache::file::is_wanted() && !class.is_array() {
        INDEX.lock().new.push(class);
    }
}

pub fn forget_unloading() {
    let Index { new, by_key } = &mut *INDEX.lock();
    new.retain(|class| !class.domain.is_unloading());
    by_key.retain(|_, classes| {
        classes.retain(|class| !class.domain.is_unloading());
        !classes.is_empty()
    });
}

pub(super) fn of_body(body: BodyRef) -> u64 {
    let parts: [&[u8]; 3] = [body.method.name(), body.method.member.descriptor, body.bytecode().bytecode];
    parts.into_iter().fold(hash(body.method.holder()), mix)
}

/// The main class or jar, and the names on the class path. Folders and digits are left out, because they change with
/// the checkout, the version and the build tool's temporary files, while the program runs much as before.
pub(super) static PROGRAM: LazyLock<u64> = LazyLock::new(|| {
    let property = |key| vm().options.property(key).map_or(&[][..], OsStr::as_encoded_bytes);
    let main = property("sun.java.command").split(|&byte| byte == b' ').take(1);
    let paths = main.chain(property("java.class.path").split(|&byte| byte == b':'));
    let names = paths.filter_map(|path| path.rsplit(|&byte| byte == b'/').next());
    mix(0, &Vec::from_iter(names.flatten().copied().filter(|byte| !byte.is_ascii_digit())))
});
