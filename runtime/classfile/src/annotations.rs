//! The constants that annotations name (JVMS 4.7.16 to 4.7.22).

/// A copy of an attribute that is being given other indices.
struct Renumbering<F> {
    bytes: Vec<u8>,
    at: usize,
    renumber: F,
}

/// The contents of the annotation attribute called `name`, for another constant pool. `None` if they are malformed.
pub fn renumber_annotations(name: &str, data: &[u8], renumber: impl FnMut(u16) -> Option<u16>) -> Option<Vec<u8>> {
    let mut copy = Renumbering { bytes: data.into(), at: 0, renumber };
    match name {
        "AnnotationDefault" => copy.values(1, false)?,
        "RuntimeVisibleParameterAnnotations" => (0..copy.u1()?).try_for_each(|_| copy.annotations(false))?,
        _ => copy.annotations(name == "RuntimeVisibleTypeAnnotations")?,
    }
    Some(copy.bytes)
}

impl<F: FnMut(u16) -> Option<u16>> Renumbering<F> {
    fn u1(&mut self) -> Option<u8> {
        self.at += 1;
        self.bytes.get(self.at - 1).copied()
    }

    fn u2(&mut self) -> Option<u16> {
        Some(u16::from_be_bytes([self.u1()?, self.u1()?]))
    }

    fn index(&mut self) -> Option<()> {
        let old = self.u2()?;
        self.bytes[self.at - 2..self.at].copy_from_slice(&(self.renumber)(old)?.to_be_bytes());
        Some(())
    }

    fn annotations(&mut self, are_of_types: bool) -> Option<()> {
        for _ in 0..self.u2()? {
            if are_of_types {
                let target_info = match self.u1()? {
                    0x13..=0x15 => 0,
                    0x00 | 0x01 | 0x16 => 1,
                    0x40 | 0x41 => 6 * usize::from(self.u2()?),
                    0x47..=0x4B => 3,
                    _ => 2,
                };
                self.at += target_info;
                let type_path = 2 * usize::from(self.u1()?);
                self.at += type_path;
            }
            self.index()?;
            let count = self.u2()?;
            self.values(count, true)?;
        }
        Some(())
    }

    /// Keeps its own stack, since annotations nest as deep as the file is long.
    fn values(&mut self, count: u16, are_named: bool) -> Option<()> {
        let mut open = vec![(count, are_named)];
        while let Some((left, are_named)) = open.pop() {
            if left == 0 {
                continue;
            }
            open.push((left - 1, are_named));
            if are_named {
                self.index()?;
            }
            match self.u1()? {
                b'[' => open.push((self.u2()?, false)),
                b'@' => open.push((self.index().and_then(|()| self.u2())?, true)),
                b'e' => self.index().and_then(|()| self.index())?,
                _ => self.index()?,
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_index_changes_and_no_count_does() {
        let with = |n: u8| [0, 1, 0, n, 0, 2, 0, n, b'[', 0, 2, b'I', 0, n, b'e', 0, n, 0, n, 0, n, b'@', 0, n, 0, 0];
        let renumber = |data: &[u8]| renumber_annotations("RuntimeVisibleAnnotations", data, |index| Some(index + 4));
        assert_eq!(renumber(&with(5)), Some(with(9).into()));
        assert!((0..with(5).len()).all(|length| renumber(&with(5)[..length]).is_none()));
    }
}
