//! The `Code` attribute (JVMS 4.7.3) and the debugging tables inside it.

use crate::reader::Table;
use crate::{Attributes, ConstantPool, Mutf8, Reader};

#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytecode: &'a [u8],
    /// As in the class file, without the count. Read it with [`Code::handlers`].
    pub exception_table: &'a [u8],
    pub attributes: Attributes<'a>,
}

/// An exception table entry, which covers `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u16,
    pub end: u16,
    pub handler: u16,
    /// The index of a `Class` entry, or 0 to catch everything.
    pub catch_type: u16,
}

impl Handler {
    pub fn covers(&self, bci: u16) -> bool {
        (self.start..self.end).contains(&bci)
    }
}

impl<'a> Code<'a> {
    /// Reads the contents of a `Code` attribute.
    pub fn parse(data: &'a [u8]) -> Option<Self> {
        let mut reader = Reader::new(data);
        let (max_stack, max_locals) = (reader.u2()?, reader.u2()?);
        let length = u16::try_from(reader.u4()?).ok()?;
        let bytecode = reader.bytes(length.into())?;
        let handlers = usize::from(reader.u2()?);
        let exception_table = reader.bytes(handlers * 8)?;
        let attributes = Attributes::read(&mut reader)?;
        Some(Self { max_stack, max_locals, bytecode, exception_table, attributes })
    }

    /// The exception table, in search order.
    pub fn handlers(&self) -> impl ExactSizeIterator<Item = Handler> + Clone + use<'a> {
        Table::new(self.exception_table).rows().map(|[start, end, handler, catch_type]| Handler {
            start,
            end,
            handler,
            catch_type,
        })
    }

    /// The source line of the instruction at `bci`.
    pub fn line_number(&self, pool: &ConstantPool<'_>, bci: u16) -> Option<u16> {
        let mut nearest = None;
        for [start, line] in self.rows(pool, "LineNumberTable") {
            if start == bci {
                return Some(line);
            }
            if start < bci && nearest.is_none_or(|(best, _)| start >= best) {
                nearest = Some((start, line));
            }
        }
        nearest.map(|(_, line)| line)
    }

    /// The source name of local variable `slot` at `bci`.
    pub fn local_variable_name(&self, pool: &ConstantPool<'a>, slot: u16, bci: u16) -> Option<&'a Mutf8> {
        // As in HotSpot, the end of a range counts as inside it.
        let [_, _, name, _, _] = self
            .local_variables(pool)
            .find(|&[start, length, _, _, index]| index == slot && bci >= start && bci - start <= length)?;
        pool.utf8(name)
    }

    /// The start, length, name, descriptor and slot of each variable that the debugging tables list.
    pub fn local_variables(&self, pool: &ConstantPool<'_>) -> impl Iterator<Item = [u16; 5]> {
        self.rows(pool, "LocalVariableTable")
    }

    /// The rows of every debugging table called `name`.
    pub fn rows<const N: usize>(&self, pool: &ConstantPool<'_>, name: &str) -> impl Iterator<Item = [u16; N]> {
        let tables = self.attributes.find_all(pool, name);
        tables.filter_map(|data| Reader::new(data).table()).flat_map(Table::rows)
    }
}
