//! `StringConcatFactory`: measures the parts, then fills one array from its end, with the library's own helpers.

use peaberry_classfile::opcode::*;
use peaberry_classfile::{BasicType, Constant, Kind, MethodDescriptor, Mutf8};
use peaberry_runtime::body::LinkedCall;
use peaberry_runtime::{Mutator, Throws};

use super::Site;
use super::spinner::{Spinner, locals};
use crate::known::{KnownClass, KnownMethod, STRING};
use crate::vm;

static HELPER: KnownClass = KnownClass::new("java/lang/StringConcatHelper");
static STRING_OF: KnownMethod = HELPER.method("stringOf", "(Ljava/lang/Object;)Ljava/lang/String;");
static NEW_STRING_OF: KnownMethod = HELPER.method("newStringOf", "(Ljava/lang/Object;)Ljava/lang/String;");
static SIMPLE: KnownMethod = HELPER.method("simpleConcat", "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/String;");
static NEW_ARRAY: KnownMethod = HELPER.method("newArrayWithSuffix", "(Ljava/lang/String;J)[B");
static NEW_ARRAY_WITHOUT_SUFFIX: KnownMethod = HELPER.method("newArray", "(J)[B");
static NEW_STRING: KnownMethod = HELPER.method("newString", "([BJ)Ljava/lang/String;");
static VALUE_OF: [KnownMethod; 6] = [
    STRING.method("valueOf", "(Z)Ljava/lang/String;"),
    STRING.method("valueOf", "(C)Ljava/lang/String;"),
    STRING.method("valueOf", "(I)Ljava/lang/String;"),
    STRING.method("valueOf", "(J)Ljava/lang/String;"),
    STRING.method("valueOf", "(F)Ljava/lang/String;"),
    STRING.method("valueOf", "(D)Ljava/lang/String;"),
];
static MIX: [KnownMethod; 5] = [
    HELPER.method("mix", "(JZ)J"),
    HELPER.method("mix", "(JC)J"),
    HELPER.method("mix", "(JI)J"),
    HELPER.method("mix", "(JJ)J"),
    HELPER.method("mix", "(JLjava/lang/String;)J"),
];
static PREPEND: [KnownMethod; 5] = [
    HELPER.method("prepend", "(J[BZLjava/lang/String;)J"),
    HELPER.method("prepend", "(J[BCLjava/lang/String;)J"),
    HELPER.method("prepend", "(J[BILjava/lang/String;)J"),
    HELPER.method("prepend", "(J[BJLjava/lang/String;)J"),
    HELPER.method("prepend", "(J[BLjava/lang/String;Ljava/lang/String;)J"),
];

/// The helpers keep the length in the low half of a long, and the coder in the high one.
const UTF16: u64 = 1 << 32;
const MOST_SLOTS: usize = 200;
const ARGUMENT: u8 = 1;
const CONSTANT: u8 = 2;

/// The row of the tables above.
fn overload(of: BasicType) -> usize {
    match of {
        BasicType::Boolean => 0,
        BasicType::Char => 1,
        BasicType::Byte | BasicType::Short | BasicType::Int => 2,
        BasicType::Long => 3,
        BasicType::Double => 5,
        BasicType::Float | BasicType::Reference | BasicType::Void => 4,
    }
}

pub(super) fn link_without_recipe(thread: &mut Mutator, site: &Site) -> Throws<Option<LinkedCall>> {
    let texts = vec![Vec::new(); MethodDescriptor::new(site.descriptor).parameters().count() + 1];
    if site.arguments.is_empty() { link_texts(thread, site, &texts) } else { Ok(None) }
}

pub(super) fn link(thread: &mut Mutator, site: &Site) -> Throws<Option<LinkedCall>> {
    texts(site).map_or(Ok(None), |texts| link_texts(thread, site, &texts))
}

/// What stands before each argument, and after the last. In modified UTF-8 the two tags are part of no other character.
fn texts(site: &Site) -> Option<Vec<Vec<u8>>> {
    let string = |nth| if let Constant::String(text) = site.argument(nth)? { Some(text.as_bytes()) } else { None };
    let (mut texts, mut used) = (vec![Vec::new()], 1);
    for &byte in string(0)? {
        match byte {
            ARGUMENT => texts.push(Vec::new()),
            CONSTANT => {
                texts.last_mut()?.extend(string(used)?);
                used += 1;
            }
            _ => texts.last_mut()?.push(byte),
        }
    }
    (used == site.arguments.len()).then_some(texts)
}

fn link_texts(thread: &mut Mutator, site: &Site, texts: &[Vec<u8>]) -> Throws<Option<LinkedCall>> {
    let descriptor = MethodDescriptor::new(site.descriptor);
    let (types, slots) = (site.types(thread)?, descriptor.parameter_slots());
    if types.result != STRING.get()
        || types.parameters.len() + 1 != texts.len()
        || slots > MOST_SLOTS
        || !can_join(texts)
    {
        return Ok(None);
    }
    let mut spinner = Spinner::new("java/lang/invoke/Concatenation");
    join(thread, &mut spinner, slots as u16, texts, descriptor.parameter_types(), |_| {})?;
    spinner.link(thread, site.pool, "concat", site.descriptor, &[]).map(Some)
}

pub(super) fn can_join(texts: &[Vec<u8>]) -> bool {
    (2..=MOST_SLOTS + 1).contains(&texts.len()) && texts.iter().all(|text| text.len() <= u16::MAX.into())
}

/// Writes a method that returns the texts with values between them. These fill the first `slots` locals once `prologue` has run.
pub(super) fn join<'s>(
    thread: &mut Mutator<'s>,
    spinner: &mut Spinner<'s>,
    slots: u16,
    texts: &[Vec<u8>],
    types: impl Iterator<Item = BasicType>,
    prologue: impl FnOnce(&mut Spinner),
) -> Throws<()> {
    use BasicType::{Double, Float, Long, Reference};
    let (mut values, texts) = (Vec::from_iter(locals(0, types)), Vec::from_iter(texts.iter().map(|it| Mutf8::new(it))));
    let (length, array) = (slots, slots + 2);
    spinner.begin(6, slots + 3);
    prologue(spinner);
    let last = match (&values[..], &texts[..]) {
        ([(Reference, _)], [a, b]) if a.is_empty() && b.is_empty() => {
            spinner.load(Reference, 0);
            &NEW_STRING_OF
        }
        (&[(of, _)], [a, b]) if a.is_empty() && b.is_empty() => {
            spinner.load(of, 0);
            &VALUE_OF[overload(of)]
        }
        ([(Reference, _)], [prefix, b]) if b.is_empty() => {
            spinner.string(thread, prefix)?.load(Reference, 0);
            &SIMPLE
        }
        ([(Reference, _)], [a, suffix]) if a.is_empty() => {
            spinner.load(Reference, 0).string(thread, suffix)?;
            &SIMPLE
        }
        ([(Reference, _), (Reference, _)], _) if texts.iter().all(|text| text.is_empty()) => {
            spinner.load(Reference, 0).load(Reference, 1);
            &SIMPLE
        }
        _ => {
            for (of, local) in values.iter_mut().filter(|value| matches!(value.0, Reference | Float | Double)) {
                let stringify = if *of == Reference { &STRING_OF } else { &VALUE_OF[overload(*of)] };
                spinner.load(*of, *local).call(stringify.get(thread)?).store(Reference, *local);
                *of = Reference;
            }
            let (suffix, prefixes) = texts.split_last().expect("there is a text after the last value");
            let is_wide = texts.iter().any(|text| text.utf16().any(|unit| unit > 0xFF));
            let units: usize = prefixes.iter().map(|text| text.utf16().count()).sum();
            spinner.number(Kind::Long, units as u64 | if is_wide { UTF16 } else { 0 });
            for &(of, local) in &values {
                spinner.load(of, local).call(MIX[overload(of)].get(thread)?);
            }
            spinner.store(Long, length);
            match suffix.is_empty() {
                true => spinner.load(Long, length).call(NEW_ARRAY_WITHOUT_SUFFIX.get(thread)?),
                false => spinner.string(thread, suffix)?.load(Long, length).call(NEW_ARRAY.get(thread)?),
            };
            spinner.store(Reference, array).load(Long, length);
            for (&(of, local), prefix) in values.iter().zip(prefixes).rev() {
                spinner.load(Reference, array).load(of, local);
                match prefix.is_empty() && vm().jdk.release.prefixes_may_be_null {
                    true => spinner.op(ACONST_NULL),
                    false => spinner.string(thread, prefix)?,
                };
                spinner.call(PREPEND[overload(of)].get(thread)?);
            }
            spinner.store(Long, length).load(Reference, array).load(Long, length);
            &NEW_STRING
        }
    };
    spinner.call(last.get(thread)?).give(Reference);
    Ok(())
}
