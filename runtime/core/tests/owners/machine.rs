//! The owners that a test makes, and a few classes to allocate.

use std::sync::LazyLock;

use parking_lot::{Mutex, MutexGuard};
use peaberry_classfile::builder::ClassBuilder;
use peaberry_classfile::{BasicType, ClassFile, access};
use peaberry_runtime::class::{Definition, FieldOf, FieldType};
use peaberry_runtime::heap::{Config, Heap};
use peaberry_runtime::monitor::Monitors;
use peaberry_runtime::thread::Threads;
use peaberry_runtime::{Class, ClassRef, Loader, Mutator, Thread};

pub struct Machine {
    pub heap: Heap,
    pub monitors: &'static Monitors,
    threads: &'static Threads,
    _turn: MutexGuard<'static, ()>,
}

/// A process has one heap at a time, and no class may be derived while it collects.
pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock();
    LazyLock::force(&CLASSES);
    turn
}

impl Machine {
    /// With a nursery so small that a test fills it often.
    pub fn new() -> Self {
        Self::with(Config::default())
    }

    pub fn with(config: Config) -> Self {
        let (_turn, monitors) = (take_turn(), &*Box::leak(Box::default()));
        let config = Config { max: 64 << 20, nursery: Some(256 << 10), verify: true, ..config };
        Self { heap: Heap::new(&config, monitors).unwrap(), monitors, threads: Box::leak(Box::default()), _turn }
    }

    pub fn thread(&self) -> &'static Thread {
        Thread::new(self.threads, 1 << 12).unwrap()
    }
}

/// Runs `body` as `thread`, from its attachment to its end.
pub fn run<R>(thread: &'static Thread, body: impl FnOnce(&mut Mutator) -> R) -> R {
    struct Ending(&'static Thread);
    impl Drop for Ending {
        fn drop(&mut self) {
            // SAFETY: the token and the handles have ended with the scope.
            unsafe { self.0.detach() };
        }
    }
    let (mutator, _ending) = (thread.attach(0), Ending(thread));
    mutator.scope(body)
}

pub struct Classes {
    pub object: ClassRef,
    /// With the fields `int id`, `Object left` and `Object right`.
    pub node: ClassRef,
    pub objects: ClassRef,
    pub ints: ClassRef,
}

pub static CLASSES: LazyLock<Classes> = LazyLock::new(|| {
    let object = derive(&ClassBuilder::new(52, "java/lang/Object", "java/lang/Object"), None);
    let interfaces = ["java/lang/Cloneable", "java/io/Serializable"].map(|name| {
        let mut interface = ClassBuilder::new(52, name, "java/lang/Object");
        interface.access = access::PUBLIC | access::INTERFACE | access::ABSTRACT;
        derive(&interface, Some(object))
    });
    let mut node = ClassBuilder::new(52, "Node", "java/lang/Object");
    node.field(0, "id", "I");
    ["left", "right"].into_iter().for_each(|name| node.field(0, name, "Ljava/lang/Object;"));
    let [objects, ints] =
        [object, Class::derive_primitive(BasicType::Int)].map(|of| Class::derive_array(of, object, interfaces));
    Classes { object, node: derive(&node, Some(object)), objects, ints }
});

pub fn field<T: FieldType>(name: &str) -> FieldOf<T> {
    CLASSES.node.field_named(name).unwrap().of_type().unwrap()
}

pub fn parse(builder: &ClassBuilder) -> (ClassFile<'static>, &'static [u8]) {
    let bytes = &*builder.finish().leak();
    (ClassFile::parse(bytes).unwrap(), bytes)
}

pub fn derive(builder: &ClassBuilder, superclass: Option<ClassRef>) -> ClassRef {
    let (file, bytes) = parse(builder);
    Class::derive(Definition {
        file,
        bytes: bytes.into(),
        untransformed: None,
        domain: Loader::boot().domain(),
        hidden_name: None,
        superclass,
        interfaces: Vec::new(),
        is_trusted: true,
        is_transformed: false,
        contention: None,
        finalization: false,
    })
}
