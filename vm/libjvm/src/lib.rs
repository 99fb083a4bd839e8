//! `libjvm.so`. Its functions are those that the library and [`peaberry_boot`] export.

use peaberry_boot as _;
