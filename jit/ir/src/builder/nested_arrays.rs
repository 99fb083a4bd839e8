//! `multianewarray`.

use super::Builder;
use super::flow::RARE;
use crate::assembler::{Effects, Reachable, Test};
use crate::*;

/// More are left to the VM, since each is a loop.
const INLINE_DIMENSIONS: usize = 3;
/// So few rows need no loop, and may then need no allocation either.
const UNROLLED_ROWS: i64 = 4;
const USUAL_ROWS: f32 = 4.0;

impl Builder<'_> {
    pub(super) fn new_multi_array(&mut self, index: u16, dimensions: usize) -> Reachable {
        let class = self.resolved(self.env.class_operand(self.site(), index))?;
        let (lengths, zero) = (self.pop_values(dimensions), self.asm.int(0));
        let (mut slow, mut outcomes) = (Vec::new(), Vec::new());
        if dimensions > INLINE_DIMENSIONS || self.options.quick || self.asm.frequency() < RARE {
            slow.push(self.asm.suspend());
        } else if lengths
            .iter()
            .all(|&length| self.asm.branch_off(Test(Condition::Ge, length, zero), 1.0 - RARE, &mut slow).is_ok())
            && let Ok(array) = self.nested_array(class, &lengths)
        {
            outcomes.push((self.asm.suspend(), array));
        }
        if self.asm.merge(slow).is_ok() {
            let array =
                self.asm.append_stamped(Op::NewMultiArray(class), Type::Reference, &lengths, Stamp::exactly(class));
            self.catch();
            outcomes.push((self.asm.suspend(), array));
        }
        let array = self.asm.merge_values(outcomes)?;
        self.push(array);
        Ok(())
    }

    /// The stores are to new objects, so they may be repeated after deoptimisation.
    fn nested_array(&mut self, class: ClassId, lengths: &[Value]) -> Reachable<Value> {
        let (info, class) = (self.env.class(class), self.asm.class(class));
        let array = self.allocate_array(info.element.expect("this is an array class"), class, lengths[0]);
        let Some(row_class) = info.element_class.filter(|_| lengths.len() > 1) else { return Ok(array) };
        let add_row = |builder: &mut Self, index: Value| {
            let row = builder.nested_array(row_class, &lengths[1..])?;
            builder.asm.store(Access::plain(Place::Element, BasicType::Reference), &[array, index], row);
            Ok(())
        };
        if let (Some(rows @ ..=UNROLLED_ROWS), 2) = (self.asm.graph.as_integer(lengths[0]), lengths.len()) {
            return (0..rows)
                .try_for_each(|row| {
                    let index = self.asm.int(row as i32);
                    add_row(self, index)
                })
                .map(|()| array);
        }
        let (mut index, mut done) = ([self.asm.int(0)], Vec::new());
        if self.asm.branch_off(Test(Condition::Lt, index[0], lengths[0]), 1.0 - RARE, &mut done).is_ok() {
            let mut open = self.asm.open_loop(&mut index, USUAL_ROWS, &Effects::everything(), true);
            add_row(self, index[0])?;
            let next = self.asm.binary_by(Binary::Add, index[0], 1);
            if self.asm.branch_off(Test(Condition::Lt, next, lengths[0]), 1.0 - 1.0 / USUAL_ROWS, &mut done).is_ok() {
                self.asm.continue_loop(&mut open, &[next]);
            }
            self.asm.close_loop(open);
        }
        self.asm.merge(done).map(|()| array)
    }
}
