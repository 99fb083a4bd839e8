//! Adding members to a class file.

use crate::{ConstantPool, Reader};

pub struct NewMember<'a> {
    pub access: u16,
    /// These two are in modified UTF-8.
    pub name: &'a str,
    pub descriptor: &'a str,
    /// For a method: bytecode without branches, which needs no more than `this` and one slot of the operand stack.
    pub code: Option<&'a [u8]>,
}

/// The class file with those members after its own, and with the flags that `method_access` makes of each old
/// method's. `None` if it is malformed or would be too large.
pub fn edit_members(bytes: &[u8], new: &[NewMember], method_access: impl Fn(u16) -> u16) -> Option<Vec<u8>> {
    let mut reader = Reader::new(bytes);
    let head = reader.array::<8>()?;
    let first_new = ConstantPool::parse(&mut reader, u16::from_be_bytes([head[6], head[7]])).ok()?.len();
    let texts = new.iter().flat_map(|member| [member.name, member.descriptor]).chain(["Code"]);
    let count = u16::try_from(first_new + texts.clone().count()).ok()?;
    let mut out = [&head, &count.to_be_bytes()[..], &bytes[10..bytes.len() - reader.rest().len()]].concat();
    for text in texts {
        out.extend([&[1], &u16::try_from(text.len()).ok()?.to_be_bytes()[..], text.as_bytes()].concat());
    }
    out.extend(reader.bytes(6)?);
    let interfaces = reader.u2()?;
    out.extend(interfaces.to_be_bytes().iter().chain(reader.bytes(2 * usize::from(interfaces))?));
    for are_methods in [false, true] {
        let added = || (first_new as u16..).step_by(2).zip(new).filter(|it| it.1.code.is_some() == are_methods);
        let old = reader.u2()?;
        out.extend(old.checked_add(added().count() as u16)?.to_be_bytes());
        for _ in 0..old {
            let (access, rest) = (reader.u2()?, reader.rest());
            reader.bytes(4)?;
            for _ in 0..reader.u2()? {
                let (_name, length) = (reader.u2()?, reader.u4()?);
                reader.bytes(length as usize)?;
            }
            out.extend(if are_methods { method_access(access) } else { access }.to_be_bytes());
            out.extend(&rest[..rest.len() - reader.rest().len()]);
        }
        for (name, member) in added() {
            out.extend([member.access, name, name + 1, are_methods.into()].map(u16::to_be_bytes).as_flattened());
            if let Some(code) = member.code {
                let [whole, length] = [code.len() + 12, code.len()].map(|length| (length as u32).to_be_bytes());
                out.extend([&(count - 1).to_be_bytes()[..], &whole, &[0, 1, 0, 1], &length, code, &[0; 4]].concat());
            }
        }
    }
    out.extend(reader.rest());
    Some(out)
}
