//! The macro that makes the rows, the settings and the flags from one list.

/// A row is `spellings, note, |parser, argument| effect`, where the effect may use `?`.
macro_rules! options {
    (
        keeps { $($(#[$own_doc:meta])* $own:ident: $own_type:ty = $own_default:expr,)* }
        $(
            $spellings:literal, $note:literal, |$parser:pat_param, $argument:pat_param| $effect:expr
            $(, keeps { $($(#[$doc:meta])* $field:ident: $type:ty = $default:expr),* $(,)? })?
            $(, shows { $($flag:literal => |$options:ident| $value:expr),* $(,)? })?;
        )*
    ) => {
        pub(super) const ROWS: &[Row] = &[$(Row {
            spellings: $spellings,
            note: $note,
            treatment: Treatment::Honoured(|$parser, $argument| {
                $effect;
                Ok(())
            }),
        }),*];

        /// The settings of one VM. Sizes are in bytes.
        #[derive(Clone, Debug)]
        pub struct VmOptions {
            $($(#[$own_doc])* pub $own: $own_type,)*
            $($($($(#[$doc])* pub $field: $type,)*)?)*
        }

        impl Default for VmOptions {
            /// The settings before any option, without the properties and sizes that [`Self::parse`] derives.
            fn default() -> Self {
                Self { $($own: $own_default,)* $($($($field: $default,)*)?)* }
            }
        }

        impl VmOptions {
            pub(crate) fn shown_flags(&self) -> Vec<(&'static str, FlagValue)> {
                vec![$($($(($flag, {
                    let $options = self;
                    $value
                }),)*)?)*]
            }
        }
    };
}
