//! The VM's side of `java.lang.invoke`.
//!
//! Nearly all of that package is Java code. The VM asks it to link call sites and constants (`link`), resolves the
//! members that it names (`member`), and supplies the methods through which its lambda forms call (`intrinsic`).

mod intrinsic;
mod link;
pub mod member;

mod resolve;

pub use self::intrinsic::{entry, target};
pub use self::link::{link_call_site, link_polymorphic, resolve_constant};
pub use self::resolve::{Member, SymbolicReference};
