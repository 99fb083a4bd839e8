//! Compiled code and profiles, kept between runs. `docs/cache.md` is its manual.

mod keys;
mod loader;
mod profiles;
mod records;

pub(super) use self::keys::{ClassKey, forget_unloading as forget_classes, note_class, stable_name};
pub(super) use self::loader::{forget, is_loading, request, start, wait};
pub(super) use self::profiles::StoredProfile;
pub(super) use self::records::{Draft, Occasion, Tier, recall};
