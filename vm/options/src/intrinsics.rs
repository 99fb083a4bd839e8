//! `-XX:DisableIntrinsic`: HotSpot's names for the library methods that Peaberry implements itself.

use crate::settings::matches_whole;

/// The names that are not `_` and the method's name, with at most a suffix for the type. Classes have no package.
const IRREGULAR: &[(&str, &str)] = &[
    ("_dsin", "Math.sin"),
    ("_dcos", "Math.cos"),
    ("_dtan", "Math.tan"),
    ("_dexp", "Math.exp"),
    ("_dlog", "Math.log"),
    ("_dpow", "Math.pow"),
    ("_dsqrt", "*Math.sqrt"),
    ("_dabs _fabs _iabs _labs", "*Math.abs"),
    ("_hashCode", "Object.hashCode"),
    ("_newArray", "Array.newInstance"),
    ("_Class_cast", "Class.cast"),
    ("_Reference_get", "Reference.get"),
    ("_Reference_refersTo0 _PhantomReference_refersTo0", "*Reference.refersTo0"),
    ("_Preconditions_checkIndex _Preconditions_checkLongIndex", "Preconditions.checkIndex"),
    ("_copyMemory", "Unsafe.copyMemory0"),
    ("_getCharStringU", "StringUTF16.getChar"),
    ("_putCharStringU", "StringUTF16.putChar"),
    ("_getCharsStringU", "StringUTF16.getChars"),
    ("_compressStringC _compressStringB", "StringUTF16.compress"),
    ("_inflateStringC _inflateStringB", "StringLatin1.inflate"),
    ("_indexOfIL", "StringLatin1.indexOf"),
    ("_indexOfL_char _indexOfU_char", "String*.indexOfChar"),
    ("_encodeISOArray _encodeByteISOArray", "*.implEncodeISOArray"),
    ("_encodeAsciiArray", "StringCoding.implEncodeAsciiArray"),
    ("_vectorizedHashCode", "String*.hashCode"),
    ("_vectorizedHashCode", "Arrays.hashCode"),
    ("_arraySort", "DualPivotQuicksort.sort"),
    ("_multiplyToLen", "BigInteger.implMultiplyToLen"),
    ("_squareToLen", "BigInteger.implSquareToLen"),
    ("_montgomeryMultiply", "BigInteger.implMontgomeryMultiply"),
    ("_montgomerySquare", "BigInteger.implMontgomerySquare"),
    ("_updateCRC32 _updateBytesCRC32 _updateByteBufferCRC32", "CRC32.update*"),
    ("_updateBytesCRC32C _updateDirectByteBufferCRC32C", "CRC32C.update*"),
    ("_updateBytesAdler32 _updateByteBufferAdler32", "Adler32.update*"),
    ("_sha_implCompress", "SHA.implCompress0"),
    ("_sha2_implCompress", "SHA2.implCompress0"),
    ("_sha5_implCompress", "SHA5.implCompress0"),
];
const TYPE_SUFFIXES: [&str; 9] = ["", "_i", "_l", "D", "F", "L", "U", "B", "C"];

/// The names of those that are disabled. One name disables all overloads.
#[derive(Clone, Debug, Default)]
pub struct Intrinsics(Vec<String>);

impl Intrinsics {
    pub(crate) fn switch(&mut self, name: &str, is_on: bool) {
        self.0.retain(|other| other != name.trim());
        self.0.extend((!is_on).then(|| name.trim().into()));
    }

    /// `-_dsin,+_dcos`
    pub(crate) fn control(&mut self, list: &str) {
        list.split([',', ' '])
            .for_each(|item| self.switch(item.trim_start_matches(['+', '-']), !item.starts_with('-')));
    }

    pub fn are_all_enabled(&self) -> bool {
        self.0.is_empty()
    }

    /// `class` is in internal form.
    pub fn is_disabled(&self, class: &str, method: &str) -> bool {
        let qualified = format!("{}.{method}", class.rsplit('/').next().unwrap_or(class));
        self.0.iter().any(|name| {
            let mut rows = IRREGULAR.iter().filter(|row| row.0.split(' ').any(|known| known == name));
            let suffix = name.strip_prefix('_').and_then(|name| name.strip_prefix(method));
            suffix.is_some_and(|suffix| TYPE_SUFFIXES.contains(&suffix))
                || rows.any(|row| matches_whole(row.1, &qualified))
        })
    }
}
