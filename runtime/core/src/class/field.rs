//! Fields, and where they lie in an instance or a mirror.

use peaberry_classfile::{Attributes, BasicType, ClassFile, Member, Mutf8, access};
use std::ops::Range;

use super::{Class, ClassRef};
use crate::object::Obj;
use crate::space::{Low, LowPtr};

pub struct Field {
    pub member: Member<'static>,
    pub(super) holder: LowPtr<Class>,
    offset: u32,
    pub basic_type: BasicType,
    /// Added by the VM; resolution and reflection do not see it.
    pub is_injected: bool,
}

// SAFETY: fields are moved into the class space before any reference to one is kept.
unsafe impl Low for Field {}

/// The fields that the VM adds to classes of the boot loader. They come first, in this order; the collector
/// relies on that for `Class`, `ClassLoader` and `StackChunk`.
fn injected(class_name: &[u8]) -> &'static [(&'static str, &'static str)] {
    match class_name {
        b"java/lang/Class" => &[
            ("vm.class", "I"),
            ("vm.size", "I"),
            ("vm.protectionDomain", "Ljava/lang/Object;"),
            ("vm.signers", "Ljava/lang/Object;"),
        ],
        b"java/lang/ClassLoader" => &[("vm.loader", "J")],
        b"jdk/internal/vm/StackChunk" => &[("vm.continuation", "J")],
        b"java/lang/Module" => &[("vm.module", "J")],
        b"java/lang/invoke/CallSite" => &[("vm.history", "I")],
        b"java/lang/invoke/MemberName" => &[("vm.index", "J")],
        b"java/lang/invoke/ResolvedMethodName" => &[("vm.target", "I"), ("vm.holder", "Ljava/lang/Object;")],
        _ => &[],
    }
}

impl Field {
    pub fn holder(&self) -> ClassRef {
        self.holder.get().expect("a field has a holder")
    }

    pub fn name(&self) -> &'static Mutf8 {
        self.member.name
    }

    pub fn descriptor(&self) -> &'static Mutf8 {
        self.member.descriptor
    }

    /// From the start of an instance or, for a static field, of the holder's mirror.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset as usize
    }

    /// Its position among its holder's fields.
    pub fn index(&self) -> usize {
        (self.address() as usize - self.holder().fields.as_ptr().addr()) / size_of::<Self>()
    }

    pub fn is(&self, flags: u16) -> bool {
        self.member.access & flags != 0
    }

    pub fn is_static(&self) -> bool {
        self.is(access::STATIC)
    }

    /// Whether the JDK marks the field `@Stable`.
    pub fn is_stable(&self) -> bool {
        let holder = self.holder();
        holder.loader().is_privileged()
            && (self.member.attributes.annotation_names(holder.constants()))
                .any(|name| name == "Ljdk/internal/vm/annotation/Stable;")
    }

    /// Whether nothing may change the field once it is set, not even reflection.
    pub fn is_unchangeable(&self) -> bool {
        self.is(access::FINAL) && (self.is_static() || self.holder().is_hidden || self.holder().is_record())
    }

    /// The value as an interpreter slot holds it.
    ///
    /// # Safety
    /// `base` must have the field.
    #[inline]
    pub unsafe fn load(&self, base: Obj) -> u64 {
        // SAFETY: by the caller's promise.
        unsafe { base.load(self.offset(), self.basic_type, self.is(access::VOLATILE)) }
    }

    /// # Safety
    /// `base` must have the field. For a reference, `bits` must be null or the address of an object.
    #[inline]
    pub unsafe fn store(&self, base: Obj, bits: u64) {
        // SAFETY: by the caller's promise.
        unsafe { base.store(self.offset(), self.basic_type, self.is(access::VOLATILE), bits) }
    }
}

/// The declared fields in order, then the injected ones; none has its offset yet.
pub(super) fn collect(members: &[Member<'static>], boot_class_name: Option<&Mutf8>) -> Vec<Field> {
    let added = boot_class_name.map_or(&[][..], |name| injected(name)).iter().map(|(name, descriptor)| Member {
        access: access::PRIVATE | access::SYNTHETIC,
        name: Mutf8::new(name.as_bytes()),
        descriptor: Mutf8::new(descriptor.as_bytes()),
        attributes: Attributes::EMPTY,
    });
    let field = |(position, member): (usize, Member<'static>)| Field {
        member,
        holder: LowPtr::default(),
        offset: 0,
        basic_type: BasicType::of(member.descriptor),
        is_injected: position >= members.len(),
    };
    members.iter().copied().chain(added).enumerate().map(field).collect()
}

/// How `@Contended` is treated in a class.
#[derive(Clone, Copy)]
pub struct Contention {
    /// The bytes between a contended group of fields and anything else.
    pub padding: u32,
}

const CONTENDED: &str = "Ljdk/internal/vm/annotation/Contended;";

/// Where more fields can go.
#[derive(Clone)]
pub(super) struct Room {
    pub end: u32,
    /// The largest that alignment has left between those so far.
    gap: Range<u32>,
}

impl Room {
    pub const fn from(end: u32) -> Self {
        Self { end, gap: 0..0 }
    }
}

/// Gives offsets from `start` to the static fields, and returns where they end.
pub(super) fn lay_out_statics(fields: &mut [Field], start: u32) -> u32 {
    pack(fields.iter_mut().filter(|field| field.is_static()).collect(), Room::from(start)).end
}

/// The same for the instance fields. With `contention`, what is marked `@Contended` gets cache lines of its own.
pub(super) fn lay_out_instance(
    fields: &mut [Field],
    room: Room,
    file: &ClassFile,
    contention: Option<Contention>,
) -> Room {
    let own = fields.iter_mut().filter(|field| !field.is_static());
    let Some(Contention { padding }) = contention else { return pack(own.collect(), room) };
    // A field without the name of a group is in one of its own.
    let (mut plain, mut groups) = (Vec::new(), Vec::<(&Mutf8, Vec<&mut Field>)>::new());
    for field in own {
        let Some(name) = field.member.attributes.annotation_text(&file.pool, CONTENDED) else {
            plain.push(field);
            continue;
        };
        match groups.iter_mut().find(|group| !name.is_empty() && group.0 == name) {
            Some(group) => group.1.push(field),
            None => groups.push((name, vec![field])),
        }
    }
    let is_whole = file.attributes.annotation_text(&file.pool, CONTENDED).is_some();
    let (is_padded, padded) = (is_whole || !groups.is_empty(), |room: Room| Room::from(room.end + padding));
    let room = pack(plain, if is_whole { padded(room) } else { room });
    let room = groups.into_iter().fold(room, |room, group| pack(group.1, padded(room)));
    if is_padded { padded(room) } else { room }
}

/// Libraries give a `Lookup` every right by writing at 12, where HotSpot has its `allowedModes`.
pub(super) fn place_allowed_modes(fields: &mut [Field]) {
    const OFFSET: u32 = 12;
    let modes = fields.iter().position(|field| field.name() == "allowedModes");
    let other = fields.iter().position(|field| !field.is_static() && field.offset == OFFSET);
    if let Some((modes, other)) = modes.zip(other).filter(|&(_, other)| fields[other].basic_type.size() == 4) {
        fields[other].offset = fields[modes].offset;
        fields[modes].offset = OFFSET;
    }
}

/// Larger fields go first, so there is no padding but before the first. Smaller ones fill that, and the superclass's.
fn pack(mut order: Vec<&mut Field>, Room { mut end, gap }: Room) -> Room {
    let size = |field: &Field| field.basic_type.size() as u32;
    order.sort_by_key(|field| if field.is_injected { 0 } else { 16 - size(field) });
    let mut gaps = [gap, 0..0];
    for field in order {
        let bytes = size(field);
        // A gap ends at an aligned offset, so filling it from there leaves it in one piece.
        if let Some(gap) = gaps.iter_mut().find(|gap| gap.len() >= bytes as usize && gap.end.is_multiple_of(bytes)) {
            gap.end -= bytes;
            field.offset = gap.end;
        } else {
            field.offset = end.next_multiple_of(bytes);
            if field.offset > end {
                gaps[1] = end..field.offset;
            }
            end = field.offset + bytes;
        }
    }
    Room { end, gap: gaps.into_iter().max_by_key(ExactSizeIterator::len).unwrap_or_default() }
}
