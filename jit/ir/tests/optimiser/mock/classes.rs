//! Classes and methods, loaded on demand from a directory and the JDK's image. Nothing is ever freed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use peaberry_classfile::{BasicType, ClassFile, Code, Member, Mutf8, access, descriptor};
use peaberry_ir::*;

type Source = Box<dyn Fn(&str) -> Option<Vec<u8>>>;

pub struct Class {
    pub info: ClassInfo<'static>,
    /// `None` for an array.
    pub file: Option<&'static ClassFile<'static>>,
    pub interfaces: Vec<ClassId>,
    pub methods: Vec<MethodId>,
    /// Those that it declares, each with its offset.
    pub fields: Vec<(&'static Member<'static>, u32)>,
    size: u32,
}

#[derive(Clone, Copy)]
pub struct Method {
    pub holder: ClassId,
    pub file: &'static ClassFile<'static>,
    pub member: &'static Member<'static>,
}

impl Method {
    pub fn code(&self) -> Option<Code<'static>> {
        self.member.code(&self.file.pool)
    }

    pub fn is(&self, flags: u16) -> bool {
        self.member.access & flags != 0
    }
}

pub struct Classes {
    source: Source,
    ids: RefCell<HashMap<String, Option<ClassId>>>,
    classes: RefCell<Vec<&'static Class>>,
    methods: RefCell<Vec<Method>>,
}

impl Classes {
    pub fn new(directory: Option<PathBuf>) -> Classes {
        let image = peaberry_harness::jdk().open_image().unwrap();
        let source = move |name: &str| {
            let own =
                directory.as_ref().and_then(|directory| std::fs::read(directory.join(format!("{name}.class"))).ok());
            own.or_else(|| Some(image.find("java.base", format!("{name}.class"))?.into_owned()))
        };
        Classes { source: Box::new(source), ids: <_>::default(), classes: <_>::default(), methods: <_>::default() }
    }

    pub fn count(&self) -> u32 {
        self.classes.borrow().len() as u32
    }

    pub fn get(&self, class: ClassId) -> &'static Class {
        self.classes.borrow()[class.0 as usize]
    }

    pub fn method(&self, method: MethodId) -> Method {
        self.methods.borrow()[method.0 as usize]
    }

    pub fn load(&self, name: &str) -> Option<ClassId> {
        if let Some(&known) = self.ids.borrow().get(name) {
            return known;
        }
        let class = if name.starts_with('[') { self.array(name) } else { self.instance(name) };
        let id = class.map(|mut class| {
            let id = ClassId(self.count());
            if let Some(file) = class.file {
                let mut methods = self.methods.borrow_mut();
                class.methods = (methods.len() as u32..).map(MethodId).take(file.methods.len()).collect();
                methods.extend(file.methods.iter().map(|member| Method { holder: id, file, member }));
            }
            self.classes.borrow_mut().push(Box::leak(Box::new(class)));
            id
        });
        self.ids.borrow_mut().insert(name.into(), id);
        id
    }

    pub fn load_type(&self, descriptor: &Mutf8) -> Option<ClassId> {
        self.load(&descriptor::class_name(descriptor)?.to_str_lossy())
    }

    fn array(&self, name: &str) -> Option<Class> {
        let component = Mutf8::new(&name.as_bytes()[1..]);
        let kind = BasicType::of(component);
        let info = ClassInfo {
            name: name.to_owned().leak().as_bytes(),
            superclass: self.load("java/lang/Object"),

            element: Some(kind),
            element_class: if kind == BasicType::Reference { Some(self.load_type(component)?) } else { None },
            ..ClassInfo::default()
        };
        let interfaces = vec![self.load("java/lang/Cloneable")?, self.load("java/io/Serializable")?];
        Some(Class { info, file: None, interfaces, methods: Vec::new(), fields: Vec::new(), size: 0 })
    }

    fn instance(&self, name: &str) -> Option<Class> {
        let file: &'static _ = Box::leak(Box::new(ClassFile::parse((self.source)(name)?.leak()).unwrap()));
        let superclass = file.super_name().and_then(|name| self.load(&name.to_str_lossy()));
        let interfaces = file.interface_names().filter_map(|name| self.load(&name.to_str_lossy())).collect();
        // Static fields start beyond those of the mirror itself.
        let mut ends = [superclass.map_or(8, |class| self.get(class).size), 256];
        let fields = file.fields.iter().map(|field| {
            let (end, size) =
                (&mut ends[usize::from(field.is_static())], BasicType::of(field.descriptor).size() as u32);
            *end = end.next_multiple_of(size) + size;
            (field, *end - size)
        });
        let fields = fields.collect();
        let info = ClassInfo {
            name: file.name().as_bytes(),
            superclass,
            is_interface: file.is_interface(),
            is_abstract: file.access & access::ABSTRACT != 0,
            is_final: file.access & access::FINAL != 0,

            is_boot: name.contains('/'),
            ..ClassInfo::default()
        };
        Some(Class { info, file: Some(file), interfaces, methods: Vec::new(), fields, size: ends[0] })
    }

    /// The class, its superclasses, and then their interfaces, with repeats.
    pub fn supertypes(&self, class: ClassId) -> Vec<ClassId> {
        let mut all: Vec<_> = std::iter::successors(Some(class), |&class| self.get(class).info.superclass).collect();
        let mut next = 0;
        while let Some(&class) = all.get(next) {
            all.extend(&self.get(class).interfaces);
            next += 1;
        }
        all
    }

    pub fn is_subtype(&self, class: ClassId, of: ClassId) -> bool {
        let (this, other) = (self.get(class), self.get(of));
        match (this.info.element_class, other.info.element_class) {
            (Some(element), Some(of)) => self.is_subtype(element, of),
            _ => {
                class == of
                    || this.info.superclass.iter().chain(&this.interfaces).any(|&above| self.is_subtype(above, of))
            }
        }
    }

    /// The methods of this name and descriptor in a class and its supertypes, nearest first.
    pub fn find_methods(&self, class: ClassId, name: &Mutf8, descriptor: &Mutf8) -> impl Iterator<Item = MethodId> {
        self.supertypes(class).into_iter().flat_map(|class| &self.get(class).methods).copied().filter(move |&method| {
            let member = self.method(method).member;
            member.name == name && member.descriptor == descriptor
        })
    }

    pub fn field_info(&self, holder: ClassId, (field, offset): (&Member<'_>, u32)) -> FieldInfo {
        let class = self.get(holder);
        let is_record = class.info.superclass.is_some_and(|above| self.get(above).info.name == b"java/lang/Record");
        let is_final = field.access & access::FINAL != 0;
        FieldInfo {
            holder,
            offset,
            kind: BasicType::of(field.descriptor),
            class: self.load_type(field.descriptor),
            is_reloaded: false,
            is_volatile: field.access & access::VOLATILE != 0,
            is_final,
            // There is no heap to read static fields from.
            is_trusted: is_final && !field.is_static() && (is_record || class.info.name.starts_with(b"java/lang/")),
            stable_depth: 0,
        }
    }
}
