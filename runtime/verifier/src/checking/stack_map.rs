//! The `StackMapTable` attribute (JVMS 4.7.4).

use std::fmt::{self, Display};
use std::ops::Range;

use peaberry_classfile::Reader;

use super::Checker;
use super::frame::FrameView;
use super::report::Reason;
use crate::context::{Refusal, Verified};
use crate::types::Type;

const OBJECT_TAG: u8 = 7;
const UNINITIALIZED_TAG: u8 = 8;
/// By tag.
const PLAIN_ITEMS: [(Type, &str); 7] = [
    (Type::TOP, "Top"),
    (Type::INT, "Integer"),
    (Type::FLOAT, "Float"),
    (Type::DOUBLE, "Double"),
    (Type::LONG, "Long"),
    (Type::NULL, "Null"),
    (Type::UNINITIALIZED_THIS, "UninitializedThis"),
];

#[derive(Clone, Copy)]
enum Form {
    Same,
    OneOperand,
    Chop(u8),
    Append(u8),
    Full,
    Reserved,
}

/// A frame's form, its `offset_delta`, and whether that has two bytes of its own.
fn header(reader: &mut Reader<'_>) -> Option<(Form, usize, bool)> {
    let form = match reader.u1()? {
        tag @ 0..64 => return Some((Form::Same, tag.into(), false)),
        tag @ 64..128 => return Some((Form::OneOperand, (tag - 64).into(), false)),
        128..247 => Form::Reserved,
        247 => Form::OneOperand,
        tag @ 248..251 => Form::Chop(251 - tag),
        251 => Form::Same,
        tag @ 252..255 => Form::Append(tag - 251),
        255 => Form::Full,
    };
    Some((form, reader.u2()?.into(), true))
}

#[derive(Clone)]
struct Entry {
    bci: usize,
    locals: Range<usize>,
    stack: Range<usize>,
    this_uninitialized: bool,
}

/// The frames, in order. Neighbours share their locals where they can.
#[derive(Default)]
pub struct StackMap {
    entries: Vec<Entry>,
    locals: Vec<Type>,
    stacks: Vec<Type>,
}

impl StackMap {
    pub fn bci(&self, position: usize) -> Option<u16> {
        self.entries.get(position).map(|entry| entry.bci as u16)
    }

    pub fn position(&self, bci: u16) -> Option<usize> {
        self.entries.binary_search_by_key(&bci.into(), |entry| entry.bci).ok()
    }

    pub fn frame(&self, position: usize) -> FrameView<'_> {
        self.view(&self.entries[position])
    }

    fn view(&self, entry: &Entry) -> FrameView<'_> {
        let (locals, stack) = (&self.locals[entry.locals.clone()], &self.stacks[entry.stack.clone()]);
        FrameView { bci: entry.bci, locals, stack, this_uninitialized: entry.this_uninitialized }
    }
}

#[cold]
fn unreadable(fault: &str) -> Box<Refusal> {
    Refusal::UnreadableStackMap(format!("StackMapTable format error: {fault}")).into()
}

fn truncated() -> Box<Refusal> {
    unreadable("access beyond the end of attribute")
}

impl<'a> Checker<'_, 'a> {
    /// An empty attribute counts as none.
    pub(super) fn stack_map_attribute(&self) -> Option<&'a [u8]> {
        self.code.attributes.find(&self.context.class.pool, "StackMapTable").filter(|data| !data.is_empty())
    }

    pub(super) fn read_stack_map(&mut self) -> Verified {
        self.map.entries.clear();
        let Some(data) = self.stack_map_attribute() else { return Ok(()) };
        let mut reader = Reader::new(data);
        let first = self.frame.view(0);
        first.locals.clone_into(&mut self.map.locals);
        self.map.stacks.clear();
        let mut entry =
            Entry { bci: 0, locals: 0..first.locals.len(), stack: 0..0, this_uninitialized: first.this_uninitialized };
        let by_length = self.context.release.reads_stack_maps_by_length;
        let count = reader.u2().ok_or_else(truncated)?;
        for position in 0..count {
            if by_length && reader.rest().is_empty() {
                return Err(unreadable("wrong attribute size"));
            }
            entry.bci += usize::from(position > 0);
            self.read_frame(&mut reader, &mut entry)?;
            if !self.layout.is_start(entry.bci) {
                self.bci = 0;
                return Err(self.refuse_in(
                    self.map.view(&entry),
                    Reason::BadStackMap,
                    "StackMapTable error: bad offset",
                ));
            }
            self.map.entries.push(entry.clone());
        }
        if reader.rest().is_empty() || by_length && count == 0 {
            Ok(())
        } else {
            Err(unreadable("wrong attribute size"))
        }
    }

    /// Turns `entry` from the previous frame into the next.
    fn read_frame(&mut self, reader: &mut Reader<'_>, entry: &mut Entry) -> Verified {
        let (form, delta, _) = header(reader).ok_or_else(truncated)?;
        entry.bci += delta;
        entry.stack = self.map.stacks.len()..self.map.stacks.len();
        match form {
            Form::Same => Ok(()),
            Form::OneOperand => self.read_items(reader, 1, entry, false),
            Form::Chop(count) => {
                for _ in 0..count {
                    let last = self.map.locals[entry.locals.clone()].last();
                    entry.locals.end -= match last {
                        Some(last) => 1 + usize::from(last.is_second_half()),
                        None => return Err(self.bad_format("StackMapTable format error: bad type array size")),
                    };
                }
                self.context.spend(entry.locals.len())?;
                entry.this_uninitialized = self.map.locals[entry.locals.clone()].contains(&Type::UNINITIALIZED_THIS);
                Ok(())
            }
            Form::Append(count) => {
                let end = self.map.locals.len();
                if entry.locals.end != end {
                    self.context.keep(entry.locals.len())?;
                    self.map.locals.extend_from_within(entry.locals.clone());
                    entry.locals = end..self.map.locals.len();
                }
                self.read_items(reader, count.into(), entry, true)
            }
            Form::Full => {
                entry.locals = self.map.locals.len()..self.map.locals.len();
                entry.this_uninitialized = false;
                [true, false].into_iter().try_for_each(|are_locals| {
                    let count = reader.u2().ok_or_else(truncated)?;
                    self.read_items(reader, count, entry, are_locals)
                })
            }
            Form::Reserved => Err(unreadable("reserved frame type")),
        }
    }

    /// Appends to the entry's locals or stack, which end where the map's do.
    fn read_items(&mut self, reader: &mut Reader<'_>, count: u16, entry: &mut Entry, are_locals: bool) -> Verified {
        self.context.keep(2 * usize::from(count))?;
        let (range, limit) = if are_locals {
            (&mut entry.locals, self.code.max_locals)
        } else {
            (&mut entry.stack, self.code.max_stack)
        };
        let mut misplaced = false;
        for _ in 0..count {
            let item = self.read_item(reader)?;
            misplaced |= item.allocation().is_some_and(|bci| !self.layout.is_new(self.code.bytecode, bci));
            entry.this_uninitialized |= are_locals && item == Type::UNINITIALIZED_THIS;
            let slots = if are_locals { &mut self.map.locals } else { &mut self.map.stacks };
            slots.extend(item.slots());
            range.end = slots.len();
        }
        if range.len() > limit.into() {
            return Err(self.bad_format("StackMapTable format error: bad type array size"));
        }
        if misplaced {
            return Err(self.bad_format("StackMapTable format error: bad offset for Uninitialized"));
        }
        Ok(())
    }

    fn read_item(&mut self, reader: &mut Reader<'_>) -> Verified<Type> {
        match reader.u1().ok_or_else(truncated)? {
            OBJECT_TAG => self
                .context
                .class_type(reader.u2().ok_or_else(truncated)?)?
                .ok_or_else(|| unreadable("bad class index")),
            UNINITIALIZED_TAG => reader.u2().map(Type::uninitialized).ok_or_else(truncated),
            tag => {
                PLAIN_ITEMS.get(usize::from(tag)).map(|item| item.0).ok_or_else(|| unreadable("bad verification type"))
            }
        }
    }
}

/// The frames as they are written, a line each, as far as they can be read.
pub fn listing(attribute: &[u8]) -> impl Display {
    fn items(reader: &mut Reader<'_>, count: u16) -> Option<String> {
        let item = |_| match reader.u1()? {
            OBJECT_TAG => Some(format!("Object[#{}]", reader.u2()?)),
            UNINITIALIZED_TAG => Some(format!("Uninitialized[#{}]", reader.u2()?)),
            tag => Some(PLAIN_ITEMS.get(usize::from(tag)).map_or(format!("BAD:{tag}"), |item| item.1.to_owned())),
        };
        Some((0..count).map(item).collect::<Option<Vec<_>>>()?.join(","))
    }

    fn line(reader: &mut Reader<'_>, next: &mut usize) -> Option<String> {
        let (form, delta, extended) = header(reader)?;
        let bci = *next + delta;
        *next = bci + 1;
        Some(match form {
            Form::Same if extended => format!("same_frame_extended(@{bci})"),
            Form::Same => format!("same_frame(@{bci})"),
            Form::OneOperand if extended => format!("same_locals_1_stack_item_extended(@{bci},{})", items(reader, 1)?),
            Form::OneOperand => format!("same_locals_1_stack_item_frame(@{bci},{})", items(reader, 1)?),
            Form::Chop(count) => format!("chop_frame(@{bci},{count})"),
            Form::Append(count) => format!("append_frame(@{bci},{})", items(reader, count.into())?),
            Form::Full => {
                let mut counted = || reader.u2().and_then(|count| items(reader, count));
                format!("full_frame(@{bci},{{{}}},{{{}}})", counted()?, counted()?)
            }
            Form::Reserved => return None,
        })
    }

    fmt::from_fn(move |f| {
        let (mut reader, mut next) = (Reader::new(attribute), 0);
        let count = reader.u2().unwrap_or(0);
        (0..count).map_while(|_| line(&mut reader, &mut next)).try_for_each(|line| writeln!(f, "    {line}"))
    })
}
