//! Fields and methods. A `jfieldID` is the address of the field.

use std::ffi::c_char;

use peaberry_classfile::{Code, ConstantPool, access};
use peaberry_library::jni::Reference;
use peaberry_runtime::class::Declaration;
use peaberry_runtime::space::Low;
use peaberry_runtime::{ClassRef, Field, Mutator};

use crate::error::{Error, Result, require};
use crate::function::Agent;
use crate::ids::MethodId;
use crate::memory::{Out, OutList, OutText, give_if_wanted, optional_text};

type Wanted = Option<OutText>;

functions! {
    60 GetFieldName, STARTED, NONE => |_, _: &mut Mutator, class: ClassRef, id: usize, name: Wanted, plain: Wanted, generic: Wanted| {
        give_names(field(class, id)?.declaration(), [name, plain, generic])
    };
    61 GetFieldDeclaringClass, STARTED, NONE => |_, thread: &mut Mutator, class: ClassRef, id: usize, out: Out<Reference>| {
        out.give_object(thread.mirror_of(field(class, id)?.holder()))
    };
    62 GetFieldModifiers, STARTED, NONE => |_, _: &mut Mutator, class: ClassRef, id: usize, out: Out<i32>| {
        out.give(field(class, id)?.member.access.into())
    };
    63 IsFieldSynthetic, STARTED, SYNTHETIC_ATTRIBUTE => |_, _: &mut Mutator, class: ClassRef, id: usize, out: Out<bool>| {
        out.give(is_synthetic(field(class, id)?.declaration()))
    };
    64 GetMethodName, STARTED, NONE => |_, _: &mut Mutator, id: MethodId, name: Wanted, plain: Wanted, generic: Wanted| {
        give_names(id.declaration, [name, plain, generic])
    };
    65 GetMethodDeclaringClass, STARTED, NONE => |_, thread: &mut Mutator, id: MethodId, out: Out<Reference>| {
        out.give_object(thread.mirror_of(id.method.holder()))
    };
    66 GetMethodModifiers, STARTED, NONE => |_, _: &mut Mutator, id: MethodId, out: Out<i32>| out.give(id.declaration.member.access.into());
    68 GetMaxLocals, STARTED, NONE => |_, _: &mut Mutator, id: MethodId, out: Out<i32>| {
        out.give(code(id)?.map_or(0, |code| code.max_locals.into()))
    };
    69 GetArgumentsSize, STARTED, NONE => |_, _: &mut Mutator, id: MethodId, out: Out<i32>| {
        code(id).and_then(|_| out.give(id.method.argument_slots.into()))
    };
    70 GetLineNumberTable, STARTED, LINE_NUMBERS => |_, _: &mut Mutator, id: MethodId, out: OutList<Line>| {
        let (code, pool) = with_table(id, "LineNumberTable")?;
        out.give(code.rows(pool, "LineNumberTable").map(|[start, line]| Line { start: start.into(), line: line.into() }))
    };
    71 GetMethodLocation, STARTED, NONE => |_, _: &mut Mutator, id: MethodId, start: Out<i64>, end: Out<i64>| {
        let code = code(id)?;
        start.set(code.map_or(-1, |_| 0));
        end.give(code.map_or(0, |code| code.bytecode.len() as i64) - 1)
    };
    72 GetLocalVariableTable, LIVE, LOCAL_VARIABLES => local_variables;
    75 GetBytecodes, STARTED, BYTECODES => |_, _: &mut Mutator, id: MethodId, out: OutList<u8>| {
        out.give(code(id)?.into_iter().flat_map(|code| code.bytecode).copied())
    };
    76 IsMethodNative, STARTED, NONE => |_, _: &mut Mutator, id: MethodId, out: Out<bool>| out.give(code(id).is_err());
    77 IsMethodSynthetic, STARTED, SYNTHETIC_ATTRIBUTE => |_, _: &mut Mutator, id: MethodId, out: Out<bool>| {
        out.give(is_synthetic(id.declaration))
    };
    91 IsMethodObsolete, STARTED, NONE => |_, _: &mut Mutator, id: MethodId, out: Out<bool>| {
        out.give(id.is_obsolete || id.method.holder().declared_method(id.method.signature()).is_none())
    };
}

/// `jvmtiLineNumberEntry`
#[repr(C)]
struct Line {
    start: i64,
    line: i32,
}

/// `jvmtiLocalVariableEntry`
#[repr(C)]
struct Variable {
    start: i64,
    length: i32,
    name: *mut c_char,
    descriptor: *mut c_char,
    signature: *mut c_char,
    slot: i32,
}

/// A field of the class or of one of its supertypes.
pub fn field(class: ClassRef, id: usize) -> Result<&'static Field> {
    let mut fields = class.ancestry().chain(class.all_interfaces.iter().copied()).flat_map(|class| class.fields);
    fields.find(|field| field.address() as usize == id).ok_or(Error::INVALID_FIELDID)
}

fn give_names(Declaration { pool, member }: Declaration, places: [Wanted; 3]) -> Result {
    let texts = [Some(member.name), Some(member.descriptor), member.attributes.signature(pool.constants())];
    places.into_iter().zip(texts).try_for_each(|(place, text)| give_if_wanted(place, text.map(|text| text.as_bytes())))
}

fn is_synthetic(Declaration { pool, member }: Declaration) -> bool {
    member.access & access::SYNTHETIC != 0 || member.attributes.find(pool.constants(), "Synthetic").is_some()
}

/// `None` for an abstract method.
pub fn code(MethodId { declaration: Declaration { pool, member }, .. }: MethodId) -> Result<Option<Code<'static>>> {
    require(member.access & access::NATIVE == 0, Error::NATIVE_METHOD).map(|()| member.code(pool.constants()))
}

fn with_table(id: MethodId, name: &str) -> Result<(Code<'static>, &'static ConstantPool<'static>)> {
    let pool = id.declaration.pool.constants();
    let code = code(id)?.filter(|code| code.attributes.find(pool, name).is_some());
    Ok((code.ok_or(Error::ABSENT_INFORMATION)?, pool))
}

fn local_variables(_: Agent, _: &mut Mutator, id: MethodId, out: OutList<Variable>) -> Result {
    let (code, pool) = with_table(id, "LocalVariableTable")?;
    let text = |index: Option<u16>| optional_text(index.and_then(|index| pool.utf8(index)).map(|text| text.as_bytes()));
    out.give_each(code.local_variables(pool), |out, [start, length, name, descriptor, slot]| {
        let generic = code
            .rows::<5>(pool, "LocalVariableTypeTable")
            .find(|row| [row[0], row[1], row[4]] == [start, length, slot]);
        let (name, descriptor, signature) =
            (text(Some(name))?, text(Some(descriptor))?, text(generic.map(|row| row[3]))?);
        out.give(Variable {
            start: start.into(),
            length: length.into(),
            name,
            descriptor,
            signature,
            slot: slot.into(),
        })
    })
}
