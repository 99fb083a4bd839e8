//! Just enough of a VM to define and verify a class: a library on top of the JDK.

use std::cell::RefCell;
use std::collections::HashMap;

use peaberry_classfile::{ClassFile, FormatOptions, Mutf8, Mutf8Buf};
use peaberry_harness::jdk;
use peaberry_jdk::ModuleImage;
use peaberry_verifier::{Hierarchy, VerifyFailure, verify};

use crate::hotspot::{Archive, Verdict};

pub struct Class {
    name: Mutf8Buf,
    superclass: Option<&'static Class>,
    is_interface: bool,
    members: Vec<(Mutf8Buf, Mutf8Buf, u16)>,
}

impl PartialEq for Class {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Class {}

pub struct World<'a> {
    library: HashMap<&'a [u8], &'a [u8]>,
    image: ModuleImage,
    loaded: RefCell<HashMap<Mutf8Buf, &'static Class>>,
}

impl<'a> World<'a> {
    pub fn new(library: &'a Archive) -> Self {
        let library = library.iter().map(|(name, bytes)| (name.as_bytes(), &bytes[..])).collect();
        Self { library, image: jdk().open_image().unwrap(), loaded: RefCell::default() }
    }

    /// Fails with the name of a class that is missing.
    fn describe(&self, file: &ClassFile<'_>) -> Result<Class, Mutf8Buf> {
        file.interface_names().try_for_each(|name| self.load(name).map(drop))?;
        let members = file.fields.iter().chain(&file.methods);
        Ok(Class {
            name: file.name().to_owned(),
            superclass: file.super_name().map(|name| self.load(name)).transpose()?,
            is_interface: file.is_interface(),
            members: members.map(|it| (it.name.to_owned(), it.descriptor.to_owned(), it.access)).collect(),
        })
    }

    fn load(&self, name: &Mutf8) -> Result<&'static Class, Mutf8Buf> {
        if let Some(class) = self.loaded.borrow().get(name) {
            return Ok(class);
        }
        let in_library = self.library.get(name.as_bytes()).map(|&bytes| bytes.into());
        let bytes = in_library.or_else(|| Some(self.image.find_class(name.as_bytes())?.1)).ok_or(name.to_owned())?;
        let class = Box::leak(Box::new(self.describe(&ClassFile::parse(&bytes).unwrap())?));
        self.loaded.borrow_mut().insert(name.to_owned(), class);
        Ok(class)
    }

    /// The class and its superclasses; empty if it is missing.
    pub fn lineage(&self, name: &Mutf8) -> impl Iterator<Item = String> + use<> {
        std::iter::successors(self.load(name).ok(), |class| class.superclass).map(|class| class.name.to_string())
    }

    /// As [`crate::hotspot::judge`] would, or if `in_library` as the library's own loader would.
    pub fn judge(&self, name: &str, bytes: &[u8], in_library: bool) -> Verdict {
        let name = Mutf8::encode(name);
        let release = jdk().release;
        let options = FormatOptions { class_name: Some(&name), release, preview: false };
        let undefined = |error: &str, message| Verdict { outcome: format!("define {error}: {message}"), loads: vec![] };
        let file = match ClassFile::parse_checked(bytes, &options) {
            Ok(file) => file,
            Err(error) => return undefined(&error.kind.class_name()["java/lang/".len()..], error.message),
        };
        let own = match self.describe(&file) {
            Ok(class) => class,
            Err(missing) => return undefined("NoClassDefFoundError", missing.to_string()),
        };
        let current = self.load(&name).ok().filter(|_| in_library).unwrap_or(&own);
        let mut loader = Loader { world: self, current, in_library, loads: Vec::new() };
        let outcome = match verify(&file, release, &mut loader) {
            Ok(()) => "linked".into(),
            Err(VerifyFailure::Verify(message)) => format!("link VerifyError: {message}"),
            Err(VerifyFailure::ClassFormat(message)) => format!("link ClassFormatError: {message}"),
            Err(VerifyFailure::Load(missing)) => format!("link NoClassDefFoundError: {missing}"),
        };
        // Defining the class has asked for these already.
        let is_supertype = |name: &Mutf8| file.interface_names().chain(file.super_name()).any(|it| it == name);
        let loads = loader.loads.iter().filter(|name| !is_supertype(name)).map(ToString::to_string).collect();
        Verdict { outcome, loads }
    }
}

struct Loader<'w> {
    world: &'w World<'w>,
    current: &'w Class,
    in_library: bool,
    loads: Vec<Mutf8Buf>,
}

fn package(class: &Class) -> &[u8] {
    &class.name[..class.name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

impl<'w> Hierarchy for Loader<'w> {
    type Class = &'w Class;
    type Error = Mutf8Buf;

    fn current(&self) -> &'w Class {
        self.current
    }

    fn load(&mut self, name: &Mutf8) -> Result<&'w Class, Mutf8Buf> {
        assert!(!name.starts_with(b"[") && *name != *self.current.name, "asked for {name}");
        self.loads.push(name.to_owned());
        self.world.load(name)
    }

    fn name(&self, class: &'w Class) -> &Mutf8 {
        &class.name
    }

    fn superclass(&self, class: &'w Class) -> Option<&'w Class> {
        class.superclass
    }

    fn is_interface(&self, class: &'w Class) -> bool {
        class.is_interface
    }

    fn declared_access(&self, class: &'w Class, name: &Mutf8, descriptor: &Mutf8) -> Option<u16> {
        class.members.iter().find(|member| *member.0 == *name && *member.1 == *descriptor).map(|member| member.2)
    }

    fn in_current_package(&self, class: &'w Class) -> bool {
        self.in_library && package(class) == package(self.current)
    }
}
