//! Elementary functions, bits, clocks, and questions about classes.

use peaberry_platform::bits;
use peaberry_platform::clock::{current_time_millis, nano_time};
use peaberry_runtime::{ClassRef, Obj};

builtins! {
    // Both tiers use these, so they agree.
    "java/lang/Math" {
        reads "sin(D)D" => |x: f64| Some(periodic(x, f64::sin, libm::sin)),
        reads "cos(D)D" => |x: f64| Some(periodic(x, f64::cos, libm::cos)),
        reads "tan(D)D" => |x: f64| Some(periodic(x, f64::tan, libm::tan)),
        reads "exp(D)D" => |x: f64| Some(x.exp()),
        reads "log(D)D" => |x: f64| Some(x.ln()),
        reads "pow(DD)D" => |x: f64, y: f64| Some(power(x, y)),
        // For the interpreter: the library does these two in software.
        reads "sqrt(D)D" => |x: f64| Some(x.sqrt()),
        reads "fma(DDD)D" => |a: f64, b: f64, c: f64| Some(a.mul_add(b, c)),
        reads "fma(FFF)F" => |a: f32, b: f32, c: f32| Some(a.mul_add(b, c)),
    }
    "java/lang/StrictMath" {
        reads "sqrt(D)D" => |x: f64| Some(x.sqrt()),
    }
    "java/lang/Long" {
        reads "compress(JJ)J" => |bits: i64, mask: i64| bits::gather(bits as u64, mask as u64).map(|bits| bits as i64),
        reads "expand(JJ)J" => |bits: i64, mask: i64| bits::scatter(bits as u64, mask as u64).map(|bits| bits as i64),
    }
    "java/lang/Integer" {
        reads "compress(II)I" => |bits: i32, mask: i32| bits::gather(bits as u64, (mask as u32).into()).map(|bits| bits as i32),
        reads "expand(II)I" => |bits: i32, mask: i32| bits::scatter(bits as u64, (mask as u32).into()).map(|bits| bits as i32),
    }
    "java/lang/System" {
        reads "nanoTime()J" => || Some(nano_time()),
        reads "currentTimeMillis()J" => || Some(current_time_millis()),
    }
    "java/lang/Class" {
        reads "isArray()Z" => |class: ClassRef| Some(class.is_array()),
        reads "isInterface()Z" => |class: ClassRef| Some(class.is_interface()),
        reads "isPrimitive()Z" => |class: ClassRef| Some(class.is_primitive()),
        reads "getSuperclass()" => |class: ClassRef| class.superclass.filter(|_| !class.is_interface()),
        reads "isHidden()Z" => |class: ClassRef| Some(class.is_hidden),
    }
    "java/lang/reflect/Array" {
        reads "getLength(Ljava/lang/Object;)I" => |array: Obj| array.class().is_array().then(|| array.length()),
    }
}

/// The C library's function is nearly always correctly rounded, as HotSpot's is. But it reduces its argument with a fixed
/// number of bits, too few near a multiple of π/2. There the result is tiny or huge, and `careful` takes as many as needed.
#[inline(always)]
fn periodic(x: f64, usual: fn(f64) -> f64, careful: fn(f64) -> f64) -> f64 {
    const EXTREME: f64 = (1 << 20) as f64;
    let result = usual(x);
    if x.abs() > 1.0 && (result.abs() < EXTREME.recip() || result.abs() > EXTREME) { careful(x) } else { result }
}

fn power(x: f64, y: f64) -> f64 {
    match y {
        2.0 => x * x,
        0.5 if x > 0.0 => x.sqrt(),
        // C gives 1 here.
        _ if x.abs() == 1.0 && !y.is_finite() => f64::NAN,
        _ => x.powf(y),
    }
}
