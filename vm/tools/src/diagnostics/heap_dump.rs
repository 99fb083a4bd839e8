//! Heap dumps in the HPROF format, version 1.0.2, which Eclipse MAT, VisualVM and IDEs read.
//!
//! An object's identifier is its address, and so is a class's serial number. Only live objects are written.

use std::fs::File;
use std::io::{
    BufWriter, Write, {self},
};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Instant;

use flate2::Compression;
use flate2::write::GzEncoder;
use peaberry_classfile::{BasicType, Mutf8};
use peaberry_layout::ELEMENTS_OFFSET;
use peaberry_library::natives::continuation::with_unmounted;
use peaberry_platform::clock::current_time_millis;
use peaberry_runtime::class::Shape;
use peaberry_runtime::frame::Stack;
use peaberry_runtime::heap::Objects;
use peaberry_runtime::space::Low;
use peaberry_runtime::thread::World;
use peaberry_runtime::{ClassRef, Field, JavaFrame, Mutator, Obj, Thread, loader, root};
use peaberry_vm::loading::mirror;
use peaberry_vm::vm;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

// The tags of records.
const STRING: u8 = 0x01;
const LOAD_CLASS: u8 = 0x02;
const STACK_FRAME: u8 = 0x04;
const STACK_TRACE: u8 = 0x05;
const SEGMENT: u8 = 0x1C;
const END: u8 = 0x2C;
// The tags of the entries in a segment.
const ROOT_UNKNOWN: u8 = 0xFF;
const ROOT_JAVA_FRAME: u8 = 0x03;
const ROOT_STICKY_CLASS: u8 = 0x05;
const ROOT_THREAD: u8 = 0x08;
const CLASS: u8 = 0x20;
const INSTANCE: u8 = 0x21;
const OBJECT_ARRAY: u8 = 0x22;
const PRIMITIVE_ARRAY: u8 = 0x23;

/// Stands for the place where an object was allocated, which is not known.
const EMPTY_TRACE: u32 = 1;
/// A record's length has 32 bits, so a larger array is cut short.
const LARGEST_ARRAY: usize = 1 << 31;
/// A segment starts with its length, so its entries are gathered first. One that is larger gets a segment of its own.
const SEGMENT_BYTES: usize = 1 << 20;

/// Writes a file, compressed unless `gzip_level` is 0, and gives a line that says how that went. Runs a full
/// collection.
pub fn write(thread: &mut Mutator, path: &Path, gzip_level: u32, overwrites: bool) -> Result<String, String> {
    let started = Instant::now();
    let mut write = || {
        let mut file =
            File::options().write(true).create_new(!overwrites).create(true).truncate(true).mode(0o600).open(path)?;
        let mut dump = |sink: &mut dyn Write| {
            let out = Segments { sink: BufWriter::with_capacity(SEGMENT_BYTES, sink), gathered: None };
            vm().heap.inspect(thread, |world, objects| {
                Writer { thread: world, out, strings: FxHashMap::default() }.everything(world, objects)
            })
        };
        if gzip_level == 0 {
            dump(&mut file)?;
        } else {
            let mut encoder = GzEncoder::new(&mut file, Compression::new(gzip_level));
            dump(&mut encoder).and_then(|()| encoder.try_finish())?;
        }
        file.metadata().map(|file| file.len())
    };
    match write() {
        Ok(size) => Ok(format!("Heap dump file created [{size} bytes in {:.3} secs]", started.elapsed().as_secs_f64())),
        Err(error) => Err(format!("Unable to create {}: {error}", path.display())),
    }
}

type Id = u64;

fn id<'t>(object: impl Into<Option<Obj<'t>>>) -> Id {
    Obj::to_bits(object.into())
}

fn width(basic_type: BasicType) -> usize {
    if basic_type == BasicType::Reference { size_of::<Id>() } else { basic_type.size() }
}

fn type_tag(basic_type: BasicType) -> u8 {
    match basic_type {
        BasicType::Reference | BasicType::Void => 2,
        BasicType::Boolean => 4,
        BasicType::Char => 5,
        BasicType::Float => 6,
        BasicType::Double => 7,
        BasicType::Byte => 8,
        BasicType::Short => 9,
        BasicType::Int => 10,
        BasicType::Long => 11,
    }
}

fn fields(class: ClassRef, statics: bool) -> impl Iterator<Item = &'static Field> {
    class.fields.iter().filter(move |field| field.is_static() == statics && !field.is_injected)
}

fn instance_fields(class: ClassRef) -> impl Iterator<Item = &'static Field> {
    class.ancestry().flat_map(|class| fields(class, false))
}

fn values_size(class: ClassRef) -> usize {
    instance_fields(class).map(|field| width(field.basic_type)).sum()
}

/// Numbers of any width, as the format has them.
macro_rules! bytes {
    ($($number:expr),*) => {{
        let mut bytes = SmallVec::<[u8; 64]>::new();
        $(bytes.extend_from_slice(&$number.to_be_bytes());)*
        bytes
    }};
}

/// What is written goes to the open segment, if there is one.
struct Segments<'a> {
    sink: BufWriter<&'a mut dyn Write>,
    gathered: Option<Vec<u8>>,
}

impl Segments<'_> {
    /// Comes before an entry of exactly that size.
    fn make_room(&mut self, size: usize) -> io::Result<()> {
        if self.gathered.as_ref().is_none_or(|gathered| gathered.len() + size > SEGMENT_BYTES) {
            self.close()?;
            match size {
                ..=SEGMENT_BYTES => self.gathered = Some(Vec::new()),
                _ => self.sink.write_all(&bytes![SEGMENT, 0_u32, size as u32])?,
            }
        }
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        let Some(entries) = self.gathered.take() else { return Ok(()) };
        self.sink.write_all(&bytes![SEGMENT, 0_u32, entries.len() as u32])?;
        self.sink.write_all(&entries)
    }
}

impl Write for Segments<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.gathered {
            Some(entries) => entries.write(bytes),
            None => self.sink.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

/// What a thread's stack holds, with those that are mounted on it.
struct Stacks {
    thread: Id,
    frames: Vec<JavaFrame>,
    locals: Vec<Id>,
}

impl Stacks {
    fn of(asking: &Mutator, object: Obj, thread: &Thread) -> Self {
        let (parts, mut locals) = (|| thread.as_static().with_mounted().map(Stack::of), Vec::new());
        parts().for_each(|part| part.for_each_root(&mut |slot| locals.extend(slot.get(asking).map(id))));
        Self { thread: id(object), frames: parts().flat_map(Stack::java_frames).collect(), locals }
    }
}

struct Writer<'t, 'a> {
    thread: &'t Mutator<'t>,
    out: Segments<'a>,
    strings: FxHashMap<&'static [u8], Id>,
}

impl Writer<'_, '_> {
    fn value(&mut self, base: Obj, offset: usize, basic_type: BasicType) -> io::Result<()> {
        // SAFETY: the callers take the offset and the type from the object's class.
        self.out.write_all(
            &unsafe { base.load(offset, basic_type, false) }.to_be_bytes()[size_of::<u64>() - width(basic_type)..],
        )
    }

    fn record(&mut self, tag: u8, parts: &[&[u8]]) -> io::Result<()> {
        let (time, body) = (0_u32, parts.concat());
        self.out.write_all(&bytes![tag, time, body.len() as u32])?;
        self.out.write_all(&body)
    }

    /// A text's identifier. Its first use must come before the segments.
    fn string(&mut self, text: &'static Mutf8) -> io::Result<Id> {
        let next = self.strings.len() as Id + 1;
        let known = *self.strings.entry(text.as_bytes()).or_insert(next);
        if known == next { self.record(STRING, &[&bytes![next], text]).map(|()| next) } else { Ok(known) }
    }

    /// Starts an entry, of which `rest` bytes follow the head.
    fn entry(&mut self, head: &[u8], rest: usize) -> io::Result<()> {
        self.out.make_room(head.len() + rest)?;
        self.out.write_all(head)
    }

    fn everything(&mut self, world: &World, objects: &Objects) -> io::Result<()> {
        self.out.write_all(b"JAVA PROFILE 1.0.2\0")?;
        self.out.write_all(&bytes![size_of::<Id>() as u32, current_time_millis()])?;
        self.record(STACK_TRACE, &[&bytes![EMPTY_TRACE, 0_u32, 0_u32]])?;
        let mut classes = loader::all_classes();
        classes.retain(|class| !class.is_primitive() && class.mirror.is_set());
        for &class in &classes {
            let name = self.string(class.name)?;
            self.record(LOAD_CLASS, &[&bytes![class.address(), id(class.mirror(self.thread)), EMPTY_TRACE, name]])?;
            class.fields.iter().try_for_each(|field| self.string(field.name()).map(drop))?;
        }
        let platform = world.threads.iter().filter_map(|&each| Some(Stacks::of(world, each.carrier.get(world)?, each)));
        let unmounted =
            objects.iter().filter_map(|object| with_unmounted(object, |its| Stacks::of(world, object, its)));
        // One serial number serves a thread and its trace.
        let threads: Vec<(u32, Stacks)> = (EMPTY_TRACE + 1..).zip(platform.chain(unmounted)).collect();
        self.traces(&threads)?;
        classes.into_iter().try_for_each(|class| self.class(class))?;
        for object in objects.iter() {
            self.object(object)?;
        }
        self.roots(&threads)?;
        self.out.close()?;
        self.record(END, &[])?;
        self.out.flush()
    }

    fn traces(&mut self, threads: &[(u32, Stacks)]) -> io::Result<()> {
        const NO_LINE: i32 = -1;
        const NATIVE: i32 = -3;
        let mut frame_ids = 1..Id::MAX;
        for (serial, stacks) in threads {
            let mut trace = Vec::new();
            for (frame, frame_id) in stacks.frames.iter().zip(&mut frame_ids) {
                let (method, file) = (frame.method, frame.source_file());
                let file = self.string(file.unwrap_or(Mutf8::new(b"Unknown Source")))?;
                let (name, descriptor) = (self.string(method.name())?, self.string(method.member.descriptor)?);
                let line = frame.at.map_or(NATIVE, |_| frame.line_number().map_or(NO_LINE, i32::from));
                self.record(
                    STACK_FRAME,
                    &[&bytes![frame_id, name, descriptor, file, method.holder().address(), line]],
                )?;
                trace.push(frame_id.to_be_bytes());
            }
            self.record(STACK_TRACE, &[&bytes![serial, serial, trace.len() as u32], trace.as_flattened()])?;
        }
        Ok(())
    }

    fn roots(&mut self, threads: &[(u32, Stacks)]) -> io::Result<()> {
        const UNKNOWN_FRAME: i32 = -1;
        for (serial, stacks) in threads {
            self.entry(&bytes![ROOT_THREAD, stacks.thread, serial, serial], 0)?;
            for local in &stacks.locals {
                self.entry(&bytes![ROOT_JAVA_FRAME, local, serial, UNKNOWN_FRAME], 0)?;
            }
        }
        root::strongly_held(self.thread)
            .into_iter()
            .try_for_each(|object| self.entry(&bytes![ROOT_UNKNOWN, id(object)], 0))
    }

    fn class(&mut self, class: ClassRef) -> io::Result<()> {
        let (mirror, loader, null) = (class.mirror(self.thread), id(class.loader().object.get(self.thread)), id(None));
        if class.domain.is_permanent {
            self.entry(&bytes![ROOT_STICKY_CLASS, id(mirror)], 0)?;
        }
        let (superclass, domain) =
            (id(class.superclass.map(|it| it.mirror(self.thread))), id(mirror::protection_domain(self.thread, class)));
        let (size, constants) = (values_size(class) as u32, 0_u16);
        let head =
            bytes![CLASS, id(mirror), EMPTY_TRACE, superclass, loader, null, domain, null, null, size, constants];
        let declared = fields(class, true).chain(fields(class, false));
        let sizes =
            declared.map(|field| size_of::<Id>() + 1 + if field.is_static() { width(field.basic_type) } else { 0 });
        self.entry(&head, 2 * size_of::<u16>() + sizes.sum::<usize>())?;
        for statics in [true, false] {
            self.out.write_all(&bytes![fields(class, statics).count() as u16])?;
            for field in fields(class, statics) {
                let name = self.string(field.name())?;
                self.out.write_all(&bytes![name, type_tag(field.basic_type)])?;
                if statics {
                    self.value(mirror, field.offset(), field.basic_type)?;
                }
            }
        }
        Ok(())
    }

    fn object(&mut self, object: Obj) -> io::Result<()> {
        let class = object.class();
        if class.shape == Shape::Mirror && !object.mirrored_class().is_primitive() {
            return Ok(());
        }
        let Some(element) = class.component.map(|component| component.basic_type) else {
            let size = values_size(class);
            self.entry(&bytes![INSTANCE, id(object), EMPTY_TRACE, id(class.mirror(self.thread)), size as u32], size)?;
            return instance_fields(class).try_for_each(|field| self.value(object, field.offset(), field.basic_type));
        };
        let length = object.length().min(LARGEST_ARRAY / width(element));
        let head = match element {
            BasicType::Reference => {
                bytes![OBJECT_ARRAY, id(object), EMPTY_TRACE, length as u32, id(class.mirror(self.thread))]
            }
            _ => bytes![PRIMITIVE_ARRAY, id(object), EMPTY_TRACE, length as u32, type_tag(element)],
        };
        self.entry(&head, length * width(element))?;
        match class.element_shift {
            // SAFETY: the world is stopped.
            0 => self.out.write_all(unsafe { object.lend_elements() }),
            shift => (0..length).try_for_each(|index| self.value(object, ELEMENTS_OFFSET + (index << shift), element)),
        }
    }
}
