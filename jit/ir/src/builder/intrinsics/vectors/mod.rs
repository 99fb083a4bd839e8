//! The Vector API. Its classes funnel every operation into a method of `VectorSupport`, with the classes and the
//! operator as arguments. Where inlining has made those constant, the operation is done in registers.

mod memory;
mod operators;
mod shape;

use smallvec::SmallVec;

use super::{Builder, Expansion, Slow, Stop};
use crate::assembler::{Test, Wide};
use crate::builder::signature;
use crate::lanes::integer_of_size;
use crate::*;
use operators::Operator;
pub(in crate::builder) use shape::is_vector_class;
use shape::{Form, Shape};

/// A call's arguments without those that only say again what its classes do. Releases differ in the rest only by a
/// mask at the end.
struct Call {
    /// The classes of the API that it names, in order.
    shapes: SmallVec<[Shape; 3]>,
    operands: SmallVec<[Value; 8]>,
}

impl Call {
    fn shape(&self, form: Form) -> Expansion<Shape> {
        self.shapes.iter().copied().find(|shape| shape.form == form).ok_or(Stop::Declined)
    }
}

impl Builder<'_> {
    fn vector_call(&self, info: &MethodInfo<'_>, arguments: &[Value]) -> Option<Call> {
        let mut call = Call { shapes: SmallVec::new(), operands: SmallVec::new() };
        // The last one does the operation in Java.
        for (parameter, &argument) in signature(info).parameters().zip(&arguments[..arguments.len() - 1]) {
            match parameter.as_bytes() {
                b"Ljava/lang/Class;" => {
                    self.asm.graph.as_constant(argument)?;
                    call.shapes.extend(self.constant_class(argument).and_then(|class| Shape::of(self.env, class)));
                }
                b"Z" | b"Ljava/lang/String;" => {}
                _ => call.operands.push(argument),
            }
        }
        (!call.shapes.is_empty()).then_some(call)
    }

    /// The class of what a method of `VectorSupport` gives, if that is a vector, a mask or a shuffle.
    pub(super) fn vector_result(&self, method: MethodId, arguments: &[Value]) -> Option<ClassId> {
        let info = self.env.method(method);
        let call = self.vector_call(&info, arguments)?;
        (signature(&info).return_type() == BasicType::Reference).then_some(())?;
        let shape = match info.name {
            b"compare" => call.shape(Form::Mask).ok()?,
            b"convert" => *call.shapes.get(1)?,
            b"compressExpandOp" if self.operator(call.operands[0]).ok()? == Operator::CompressMask => {
                call.shape(Form::Mask).ok()?
            }
            _ => call.shapes[0],
        };
        Some(shape.payload.class)
    }

    pub(super) fn vector_operation(
        &mut self,
        method: MethodId,
        arguments: &[Value],
        slow: &mut Slow,
    ) -> Expansion<Option<Value>> {
        let info = self.env.method(method);
        let call = self.vector_call(&info, arguments).ok_or(Stop::Declined)?;
        let has_operator = info.descriptor.starts_with(b"(I") && !matches!(info.name, b"test" | b"compare");
        if has_operator && !self.operator(call.operands[0])?.suits(call.shapes[0].kind) {
            return Err(Stop::Declined);
        }
        if let Some(answer) = self.vector_query(&info, &call, slow)? {
            return Ok(Some(answer));
        }
        if info.name.starts_with(b"store") {
            return self.store_lanes(info.name, &call, slow).map(|()| None);
        }
        let class = self.vector_result(method, arguments).ok_or(Stop::Declined)?;
        let result = self.vector_value(info.name, &call, slow)?;
        Ok(Some(self.boxed(Shape::of(self.env, class).ok_or(Stop::Declined)?, result)))
    }

    fn constant_operand(&self, value: Value) -> Expansion<i64> {
        self.asm.graph.as_integer(value).ok_or(Stop::Declined)
    }

    /// The mask that comes first among these operands, unless there are none or it is null.
    fn optional_mask(&mut self, call: &Call, rest: &[Value], slow: &mut Slow) -> Expansion<Option<Wide>> {
        let mask = rest.first().filter(|&&mask| self.asm.graph.as_constant(mask) != Some(Constant::Null));
        mask.map(|&mask| self.unboxed(call.shape(Form::Mask)?, mask, slow)).transpose()
    }

    /// The operations that give no object.
    fn vector_query(&mut self, info: &MethodInfo<'_>, call: &Call, slow: &mut Slow) -> Expansion<Option<Value>> {
        let shape = call.shapes[0];
        let answer = match (info.name, &*call.operands) {
            (b"reductionCoerced", &[operator, _, a, ref rest @ ..]) => {
                let (operator, a) = (self.operator(operator)?, self.unboxed(shape, a, slow)?);
                let mask = self.optional_mask(call, rest, slow)?;
                self.reduction(operator, a, mask)?
            }
            (b"extract", &[_, a, lane]) => {
                let (lane, a) = (self.constant_lane(shape, lane)?, self.unboxed(shape, a, slow)?);
                let scalar = self.asm.lane(&a, lane);
                if shape.form == Form::Mask { self.asm.binary_by(Binary::And, scalar, 1) } else { scalar }
            }
            (b"test", &[condition, _, a, _]) => {
                const ALL: i64 = 2;
                let (wants_all, a) = (self.constant_operand(condition)? == ALL, self.unboxed(shape, a, slow)?);
                let (condition, bits) = if wants_all { (Condition::Eq, shape.all_bits()) } else { (Condition::Ne, 0) };
                let test = Test(condition, self.asm.mask_bits(&a), self.asm.integer(Type::Long, bits));
                self.asm.truth(test)
            }
            (b"maskReductionCoerced", &[operator, _, a]) => {
                let (operator, a) = (self.operator(operator)?, self.unboxed(shape, a, slow)?);
                self.mask_reduction(operator, shape, &a)?
            }
            _ => return Ok(None),
        };
        let bits = match self.asm.ty(answer) {
            Type::Float => self.asm.unary(Unary::Reinterpret, Type::Int, answer),
            Type::Double => self.asm.unary(Unary::Reinterpret, Type::Long, answer),
            _ => answer,
        };
        Ok(Some(self.asm.resize(Type::of(signature(info).return_type()), bits)))
    }

    fn constant_lane(&self, shape: Shape, lane: Value) -> Expansion<usize> {
        usize::try_from(self.constant_operand(lane)?).ok().filter(|&lane| lane < shape.lanes()).ok_or(Stop::Declined)
    }

    /// The value of a lane whose bits are in a `Long`.
    fn scalar_of_bits(&mut self, kind: BasicType, bits: Value) -> Value {
        let integer = self.asm.resize(if kind.size() == 8 { Type::Long } else { Type::Int }, bits);
        self.asm.unary(Unary::Reinterpret, Type::of(kind), integer)
    }

    /// `start + step * lane` in each lane.
    fn progression(&mut self, start: &Wide, step: Value) -> Wide {
        let numbers = self.asm.literal(start.integer(), start.lanes, |lane| lane as i64);
        let numbers = self.asm.cast_lanes(start.kind, &numbers);
        let step = if Type::of(start.kind) == Type::Int {
            step
        } else {
            self.asm.unary(Unary::Convert, Type::of(start.kind), step)
        };
        let step = self.asm.splat(start.kind, start.lanes, step);
        let offsets = self.asm.lanewise(Binary::Mul, &numbers, &step);
        self.asm.lanewise(Binary::Add, start, &offsets)
    }

    fn vector_value(&mut self, name: &[u8], call: &Call, slow: &mut Slow) -> Expansion<Wide> {
        let shape = call.shapes[0];
        let (kind, lanes) = (shape.kind, shape.lanes());
        // The result, what the lanes that a mask leaves out get instead, and where that mask is.
        let (result, otherwise, rest) = match (name, &*call.operands) {
            (b"fromBitsCoerced", &[_, bits, mode, _]) if self.constant_operand(mode)? == 1 => {
                return Ok(self.asm.mask_from_bits(kind, lanes, bits));
            }
            (b"fromBitsCoerced" | b"broadcastCoerced", &[_, bits, ..]) => {
                let is_constant = self.asm.graph.as_integer(bits).is_some();
                let given = if is_constant { integer_of_size(kind.size()) } else { kind };
                let scalar = self.scalar_of_bits(given, bits);
                let all = self.asm.splat(given, lanes, scalar);
                return Ok(self.asm.view(kind, &all));
            }
            (b"indexPartiallyInUpperRange", &[_, offset, limit]) => {
                let count = self.asm.binary(Binary::Sub, limit, offset);
                let (count, numbers) =
                    (self.scalar_of_bits(kind, count), self.asm.literal(kind, lanes, |lane| lane as i64));
                let counts = self.asm.splat(kind, lanes, count);
                return Ok(self.asm.compare_lanes(Condition::Lt, &numbers, &counts));
            }
            (b"indexVector", &[_, a, step, _]) => {
                let a = self.unboxed(shape, a, slow)?;
                return Ok(self.progression(&a, step));
            }
            (b"shuffleIota", &[_, _, start, step, wraps]) => {
                let (wraps, start) = (self.constant_operand(wraps)? != 0, self.asm.splat(BasicType::Int, lanes, start));
                let indices = self.progression(&start, step);
                let mut wrapped = self.asm.lanewise_by(Binary::And, &indices, lanes as i64 - 1);
                if !wraps {
                    let is_valid = self.asm.compare_lanes(Condition::Eq, &indices, &wrapped);
                    let exceptional = self.asm.lanewise_by(Binary::Sub, &wrapped, lanes as i64);
                    wrapped = self.asm.blend(&is_valid, &wrapped, &exceptional);
                }
                return Ok(self.asm.resize_lanes(kind, true, &wrapped));
            }
            (b"shuffleToVector", &[indices, _]) => {
                let indices = self.unboxed(call.shape(Form::Shuffle)?, indices, slow)?;
                return Ok(self.asm.cast_lanes(kind, &indices));
            }
            (b"insert", &[_, a, lane, bits]) => {
                let (lane, a) = (self.constant_lane(shape, lane)?, self.unboxed(shape, a, slow)?);
                let scalar = self.scalar_of_bits(kind, bits);
                return Ok(self.asm.with_lane(a, lane, scalar));
            }
            (b"convert", &[operator, _, _, a, _]) => {
                let (operator, a) = (self.operator(operator)?, self.unboxed(shape, a, slow)?);
                return self.conversion(operator, &a, *call.shapes.get(1).ok_or(Stop::Declined)?);
            }
            (b"blend", &[_, a, b, ref rest @ ..]) => {
                (self.unboxed(shape, b, slow)?, Some(self.unboxed(shape, a, slow)?), rest)
            }
            (b"unaryOp", &[operator, _, a, ref rest @ ..]) => {
                let (operator, a) = (self.operator(operator)?, self.unboxed(shape, a, slow)?);
                (self.unary_lanes(operator, &a)?, Some(a), rest)
            }
            (b"binaryOp", &[operator, _, a, b, ref rest @ ..]) => {
                let (operator, a) = (self.operator(operator)?, self.unboxed(shape, a, slow)?);
                let b = self.unboxed(shape, b, slow)?;
                (operator.apply(&mut self.asm, &a, &b).ok_or(Stop::Declined)?, Some(a), rest)
            }
            (b"ternaryOp", &[operator, _, a, b, c, ref rest @ ..]) if self.operator(operator)? == Operator::Fused => {
                let (a, b, c) =
                    (self.unboxed(shape, a, slow)?, self.unboxed(shape, b, slow)?, self.unboxed(shape, c, slow)?);
                (self.asm.fused_lanes([&a, &b, &c]), Some(a), rest)
            }
            (b"broadcastInt", &[operator, _, a, count, ref rest @ ..]) => {
                let (operator, a) = (self.operator(operator)?, self.unboxed(shape, a, slow)?);
                (self.shifted_lanes(operator, &a, count)?, Some(a), rest)
            }
            (b"compare", &[condition, _, a, b, ref rest @ ..]) => {
                let (a, b) = (self.unboxed(shape, a, slow)?, self.unboxed(shape, b, slow)?);
                let condition = operators::condition(self.constant_operand(condition)?, a.is_real());
                (self.asm.compare_lanes(condition.ok_or(Stop::Declined)?, &a, &b), None, rest)
            }
            (b"rearrangeOp", &[_, a, indices, ref rest @ ..]) => {
                let (a, indices) =
                    (self.unboxed(shape, a, slow)?, self.unboxed(call.shape(Form::Shuffle)?, indices, slow)?);
                (self.asm.rearrange(&a, &indices), None, rest)
            }
            (b"selectFromOp", &[_, indices, a, ref rest @ ..]) => {
                let (indices, a) = (self.unboxed(shape, indices, slow)?, self.unboxed(shape, a, slow)?);
                (self.selection(&indices, &a), None, rest)
            }
            (b"selectFromTwoVectorOp", &[_, indices, a, b]) if shape.payload.bytes() >= VECTOR_BYTES => {
                let (indices, mut both) = (self.unboxed(shape, indices, slow)?, self.unboxed(shape, a, slow)?);
                both.parts.extend(self.unboxed(shape, b, slow)?.parts);
                return Ok(self.selection(&indices, &Wide { lanes: 2 * lanes, ..both }));
            }
            _ => return self.load_lanes(name, call, slow),
        };
        let Some(mask) = self.optional_mask(call, rest, slow)? else { return Ok(result) };
        let otherwise = otherwise.unwrap_or_else(|| self.asm.all(&result, 0));
        Ok(self.asm.blend(&mask, &result, &otherwise))
    }

    /// The indices are numbers of the source's kind, which the class library casts to `int`.
    fn selection(&mut self, indices: &Wide, source: &Wide) -> Wide {
        let whole = if indices.is_real() { self.asm.cast_lanes(BasicType::Int, indices) } else { indices.clone() };
        let indices = self.asm.resize_lanes(source.integer(), true, &whole);
        self.asm.rearrange(source, &indices)
    }
}
