//! Decoding of bytecode (JVMS 6.5). Operands are read, not judged: that is the verifier's job.

use std::fmt;

use crate::instruction::target;
use crate::opcode::*;
use crate::{BasicType, BinaryOp, Condition, Instruction, InvokeKind, Kind, Reader, Switch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// The instruction does not end within the code.
    Truncated,
    BadOpcode(u8),
    /// `wide` is followed by an opcode that it cannot modify.
    BadWide(u8),
    /// `newarray` names no primitive type.
    BadArrayType(u8),
    /// A switch has a negative number of cases, or a `tableswitch` has none.
    BadSwitch,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Truncated => write!(f, "the code stops in the middle of an instruction"),
            Self::BadOpcode(opcode) => write!(f, "{opcode} is not an opcode"),
            Self::BadWide(opcode) => write!(f, "opcode {opcode} has no wide form"),
            Self::BadArrayType(code) => write!(f, "{code} is not an array type code"),
            Self::BadSwitch => write!(f, "a switch has an impossible number of cases"),
        }
    }
}

impl std::error::Error for DecodeError {}

const KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];
const ELEMENTS: [BasicType; 8] = {
    use BasicType::*;
    [Int, Long, Float, Double, Reference, Byte, Char, Short]
};
/// By `atype`, from 4.
const ARRAY_TYPES: [BasicType; 8] = {
    use BasicType::*;
    [Boolean, Char, Float, Double, Byte, Short, Int, Long]
};
const CONDITIONS: [Condition; 6] = {
    use Condition::*;
    [Eq, Ne, Lt, Ge, Gt, Le]
};
const ARITHMETIC: [BinaryOp; 5] = {
    use BinaryOp::*;
    [Add, Sub, Mul, Div, Rem]
};
const BITWISE: [BinaryOp; 6] = {
    use BinaryOp::*;
    [Shl, Shr, Ushr, And, Or, Xor]
};
/// The results of `i2l` to `d2f`: three for each source kind.
const CONVERSIONS: [BasicType; 12] = {
    use BasicType::*;
    [Long, Float, Double, Int, Float, Double, Int, Long, Double, Int, Long, Float]
};

struct Operands<'a> {
    reader: Reader<'a>,
    bci: u16,
}

impl<'a> Operands<'a> {
    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        self.reader.array().ok_or(DecodeError::Truncated)
    }

    #[inline]
    fn u1(&mut self) -> Result<u8, DecodeError> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    fn u2(&mut self) -> Result<u16, DecodeError> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    fn s4(&mut self) -> Result<i32, DecodeError> {
        self.array().map(i32::from_be_bytes)
    }

    #[inline]
    fn near(&mut self) -> Result<u16, DecodeError> {
        Ok(target(self.bci, (self.u2()? as i16).into()))
    }

    fn far(&mut self) -> Result<u16, DecodeError> {
        Ok(target(self.bci, self.s4()?))
    }

    fn switch(&mut self, opcode: u8) -> Result<Switch<'a>, DecodeError> {
        self.reader.bytes(usize::from(3 - self.bci % 4)).ok_or(DecodeError::Truncated)?;
        let default = self.far()?;
        let (low, words) = if opcode == TABLESWITCH {
            let (low, high) = (self.s4()?, self.s4()?);
            (low, (low <= high).then(|| high.abs_diff(low) as usize + 1))
        } else {
            (Switch::LOOKUP, usize::try_from(self.s4()?).ok().map(|pairs| pairs * 2))
        };
        let length = words.ok_or(DecodeError::BadSwitch)? * 4;
        let words = self.reader.bytes(length).ok_or(DecodeError::Truncated)?.as_chunks().0;
        Ok(Switch { words, low, bci: self.bci, default })
    }

    fn wide(&mut self) -> Result<Instruction<'a>, DecodeError> {
        let opcode = self.u1()?;
        Ok(match opcode {
            ILOAD..=ALOAD => Instruction::Load(KINDS[usize::from(opcode - ILOAD)], self.u2()?),
            ISTORE..=ASTORE => Instruction::Store(KINDS[usize::from(opcode - ISTORE)], self.u2()?),
            IINC => Instruction::Iinc(self.u2()?, self.u2()? as i16),
            RET => Instruction::Ret(self.u2()?),
            _ => return Err(DecodeError::BadWide(opcode)),
        })
    }
}

/// The instruction at `bci`, and where the next one starts.
#[inline]
pub fn decode(bytecode: &[u8], bci: u16) -> Result<(Instruction<'_>, u16), DecodeError> {
    use Instruction::*;
    let rest = bytecode.get(usize::from(bci)..).unwrap_or_default();
    let mut operands = Operands { reader: Reader::new(rest), bci };
    let opcode = operands.u1()?;
    let from = |first: u8| usize::from(opcode - first);
    let instruction = match opcode {
        NOP => Nop,
        ACONST_NULL => ConstNull,
        ICONST_M1..=ICONST_5 => ConstInt(i32::from(opcode) - i32::from(ICONST_0)),
        LCONST_0..=LCONST_1 => ConstLong((opcode - LCONST_0).into()),
        FCONST_0..=FCONST_2 => ConstFloat((opcode - FCONST_0).into()),
        DCONST_0..=DCONST_1 => ConstDouble((opcode - DCONST_0).into()),
        BIPUSH => ConstInt((operands.u1()? as i8).into()),
        SIPUSH => ConstInt((operands.u2()? as i16).into()),
        LDC => Ldc(operands.u1()?.into()),
        LDC_W => Ldc(operands.u2()?),
        LDC2_W => Ldc2(operands.u2()?),
        ILOAD..=ALOAD => Load(KINDS[from(ILOAD)], operands.u1()?.into()),
        ILOAD_0..=ALOAD_3 => Load(KINDS[from(ILOAD_0) / 4], from(ILOAD_0) as u16 % 4),
        IALOAD..=SALOAD => ArrayLoad(ELEMENTS[from(IALOAD)]),
        ISTORE..=ASTORE => Store(KINDS[from(ISTORE)], operands.u1()?.into()),
        ISTORE_0..=ASTORE_3 => Store(KINDS[from(ISTORE_0) / 4], from(ISTORE_0) as u16 % 4),
        IASTORE..=SASTORE => ArrayStore(ELEMENTS[from(IASTORE)]),
        POP => Pop,
        POP2 => Pop2,
        DUP => Dup,
        DUP_X1 => DupX1,
        DUP_X2 => DupX2,
        DUP2 => Dup2,
        DUP2_X1 => Dup2X1,
        DUP2_X2 => Dup2X2,
        SWAP => Swap,
        IADD..=DREM => Binary(ARITHMETIC[from(IADD) / 4], KINDS[from(IADD) % 4]),
        INEG..=DNEG => Neg(KINDS[from(INEG)]),
        ISHL..=LXOR => Binary(BITWISE[from(ISHL) / 2], KINDS[from(ISHL) % 2]),
        IINC => Iinc(operands.u1()?.into(), (operands.u1()? as i8).into()),
        I2L..=D2F => Convert(KINDS[from(I2L) / 3], CONVERSIONS[from(I2L)]),
        I2B => Convert(Kind::Int, BasicType::Byte),
        I2C => Convert(Kind::Int, BasicType::Char),
        I2S => Convert(Kind::Int, BasicType::Short),
        LCMP => Compare { kind: Kind::Long, unordered: 0 },
        FCMPL => Compare { kind: Kind::Float, unordered: -1 },
        FCMPG => Compare { kind: Kind::Float, unordered: 1 },
        DCMPL => Compare { kind: Kind::Double, unordered: -1 },
        DCMPG => Compare { kind: Kind::Double, unordered: 1 },
        IFEQ..=IFLE => If(CONDITIONS[from(IFEQ)], operands.near()?),
        IF_ICMPEQ..=IF_ICMPLE => IfICmp(CONDITIONS[from(IF_ICMPEQ)], operands.near()?),
        IF_ACMPEQ..=IF_ACMPNE => IfACmp(CONDITIONS[from(IF_ACMPEQ)], operands.near()?),
        IFNULL..=IFNONNULL => IfNull(CONDITIONS[from(IFNULL)], operands.near()?),
        GOTO => Goto(operands.near()?),
        GOTO_W => Goto(operands.far()?),
        JSR => Jsr(operands.near()?),
        JSR_W => Jsr(operands.far()?),
        RET => Ret(operands.u1()?.into()),
        TABLESWITCH | LOOKUPSWITCH => Switch(operands.switch(opcode)?),
        IRETURN..=ARETURN => Return(Some(KINDS[from(IRETURN)])),
        RETURN => Return(None),
        GETSTATIC => GetStatic(operands.u2()?),
        PUTSTATIC => PutStatic(operands.u2()?),
        GETFIELD => GetField(operands.u2()?),
        PUTFIELD => PutField(operands.u2()?),
        INVOKEVIRTUAL => Invoke(InvokeKind::Virtual, operands.u2()?),
        INVOKESPECIAL => Invoke(InvokeKind::Special, operands.u2()?),
        INVOKESTATIC => Invoke(InvokeKind::Static, operands.u2()?),
        INVOKEINTERFACE => Invoke(InvokeKind::Interface, (operands.s4()? >> 16) as u16),
        INVOKEDYNAMIC => Invoke(InvokeKind::Dynamic, (operands.s4()? >> 16) as u16),
        NEW => New(operands.u2()?),
        NEWARRAY => match operands.u1()? {
            code @ 4..=11 => NewArray(ARRAY_TYPES[usize::from(code - 4)]),
            code => return Err(DecodeError::BadArrayType(code)),
        },
        ANEWARRAY => ANewArray(operands.u2()?),
        MULTIANEWARRAY => MultiANewArray(operands.u2()?, operands.u1()?),
        ARRAYLENGTH => ArrayLength,
        ATHROW => Throw,
        CHECKCAST => CheckCast(operands.u2()?),
        INSTANCEOF => InstanceOf(operands.u2()?),
        MONITORENTER => MonitorEnter,
        MONITOREXIT => MonitorExit,
        WIDE => operands.wide()?,
        _ => return Err(DecodeError::BadOpcode(opcode)),
    };
    let next = bytecode.len() - operands.reader.rest().len();
    Ok((instruction, u16::try_from(next).map_err(|_| DecodeError::Truncated)?))
}

/// Each instruction of verified code with its bci. Stops at anything that does not decode.
pub fn instructions(bytecode: &[u8]) -> impl Iterator<Item = (u16, Instruction<'_>)> + Clone {
    let mut bci = 0;
    std::iter::from_fn(move || {
        let (instruction, next) = decode(bytecode, bci).ok()?;
        Some((std::mem::replace(&mut bci, next), instruction))
    })
}

/// The length of each instruction, or 0 where that is not fixed.
const LENGTHS: [u8; 256] = {
    use crate::opcode::*;
    let (mut lengths, mut opcode) = ([0; 256], 0);
    while opcode <= JSR_W {
        lengths[opcode as usize] = match opcode {
            TABLESWITCH | LOOKUPSWITCH | WIDE => 0,
            BIPUSH | LDC | ILOAD..=ALOAD | ISTORE..=ASTORE | RET | NEWARRAY => 2,
            SIPUSH | LDC_W | LDC2_W | IINC | IFEQ..=JSR | GETSTATIC..=INVOKESTATIC | NEW | ANEWARRAY => 3,
            CHECKCAST | INSTANCEOF | IFNULL | IFNONNULL => 3,
            MULTIANEWARRAY => 4,
            INVOKEINTERFACE | INVOKEDYNAMIC | GOTO_W | JSR_W => 5,
            _ => 1,
        };
        opcode += 1;
    }
    lengths
};

/// Where each instruction of verified code starts, with its first byte. Much faster than [`instructions`].
#[inline]
pub fn opcodes(bytecode: &[u8]) -> impl Iterator<Item = (u16, u8)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (bci, opcode) = (next as u16, *bytecode.get(next)?);
        next = match LENGTHS[usize::from(opcode)] {
            0 => decode(bytecode, bci).ok()?.1.into(),
            length => next + usize::from(length),
        };
        Some((bci, opcode))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_opcode_disassembles_to_its_general_form() {
        for opcode in (NOP..=JSR_W).filter(|opcode| ![WIDE, TABLESWITCH].contains(opcode)) {
            let mut code = [0; 16];
            code[..2].copy_from_slice(&[opcode, 4]);
            let shown = decode(&code, 0).unwrap().0.to_string();
            let general = shown.split(' ').next().unwrap();
            let name = mnemonic(opcode).unwrap().replace("bipush", "iconst").replace("sipush", "iconst");
            assert!(name.starts_with(general), "{name} shown as {shown}");
        }
    }

    #[test]
    fn a_table_of_the_largest_key_is_not_a_lookupswitch() {
        let words = [i32::from(TABLESWITCH) << 24, 20, i32::MAX, i32::MAX, 21];
        let code = words.map(i32::to_be_bytes).concat();
        let (switch, next) = decode(&code, 0).unwrap();
        assert_eq!(switch.to_string(), "tableswitch 2147483647: 21, default: 20");
        assert_eq!(next, 20);
    }

    #[test]
    fn each_fixed_length_is_the_decoders() {
        for opcode in (0..=u8::MAX).filter(|&opcode| LENGTHS[usize::from(opcode)] > 0) {
            let operand = if opcode == crate::opcode::NEWARRAY { 10 } else { 0 };
            let length = decode(&[opcode, operand, 0, 0, 0, 0], 0).map(|(_, next)| next);
            assert_eq!(length.ok(), Some(LENGTHS[usize::from(opcode)].into()), "{opcode}");
        }
    }
}
