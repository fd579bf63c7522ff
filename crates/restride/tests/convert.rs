//! Every pair of types against a plain model of the rules of conversion, on every back end.

use restride::internal::{Alarm, AstypeExt, Care};
use restride::{
    Astype, Backend, ByteOrder, Chain, Dtype, ErrorKind, Factor, Number, Operation, Options, View,
};

/// A real number, exactly.
#[derive(Clone, Copy, Debug)]
enum Value {
    Integer(i128),
    Float(f64),
}

/// The bits of the exponent and of the fraction.
fn float_format(number: Number) -> Option<(u32, u32)> {
    match number {
        Number::F8E4m3fn => Some((4, 3)),
        Number::F8E5m2 => Some((5, 2)),
        Number::F16 => Some((5, 10)),
        Number::Bf16 => Some((8, 7)),
        Number::F32 => Some((8, 23)),
        Number::F64 => Some((11, 52)),
        _ => None,
    }
}

fn integer_range(number: Number) -> (i128, i128) {
    let values = 1_i128 << (8 * number.size());
    if number.to_string().starts_with('u') {
        (0, values - 1)
    } else {
        (-values / 2, values / 2 - 1)
    }
}

/// The type of each part, and the number of parts.
fn parts(number: Number) -> (Number, usize) {
    match number {
        Number::Complex64 => (Number::F32, 2),
        Number::Complex128 => (Number::F64, 2),
        real => (real, 1),
    }
}

fn decode(bits: u64, number: Number) -> Value {
    Value::Float(match number {
        Number::Bool => return Value::Integer((bits != 0).into()),
        Number::F64 => f64::from_bits(bits),
        Number::F32 => f32::from_bits(bits as u32).into(),
        Number::Bf16 => f32::from_bits((bits as u32) << 16).into(),
        Number::F8E5m2 => return decode(bits << 8, Number::F16),
        Number::F8E4m3fn => {
            let size = match ((bits >> 3 & 15) as i32, bits & 7) {
                (15, 7) => f64::NAN,
                (0, fraction) => fraction as f64 * 2_f64.powi(-9),
                (exponent, fraction) => (8 + fraction) as f64 * 2_f64.powi(exponent - 10),
            };
            if bits >> 7 == 1 { -size } else { size }
        }
        Number::F16 => {
            let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64);
            let size = match exponent {
                0 => fraction * 2_f64.powi(-24),
                31 if fraction == 0.0 => f64::INFINITY,
                31 => f64::NAN,
                _ => (1024.0 + fraction) * 2_f64.powi(exponent - 25),
            };
            if bits >> 15 == 1 { -size } else { size }
        }
        _ => {
            let (low, high) = integer_range(number);
            return Value::Integer(bits as i128 + if bits as i128 > high { 2 * low } else { 0 });
        }
    })
}

/// Rounds once, to nearest even, by integer arithmetic alone.
fn encode_float(value: Value, (exponent_bits, fraction_bits): (u32, u32)) -> u64 {
    // float8_e4m3fn has its only NaN in place of an infinity.
    let infinity =
        if exponent_bits == 4 { 0x7f } else { ((1_u64 << exponent_bits) - 1) << fraction_bits };
    // The value is `digits * 2^power`.
    let (is_negative, digits, power) = match value {
        Value::Integer(value) => (value < 0, value.unsigned_abs(), 0),
        Value::Float(value) if value.is_nan() => return infinity | 1 << (fraction_bits - 1),
        Value::Float(value) => {
            let (field, fraction) =
                (value.to_bits() >> 52 & 2047, value.to_bits() & ((1 << 52) - 1));
            let digits = fraction | u64::from(field > 0) << 52;
            (value.is_sign_negative(), digits.into(), field.max(1) as i32 - 1075)
        }
    };
    let sign = u64::from(is_negative) << (exponent_bits + fraction_bits);
    if digits == 0 {
        return sign;
    }
    let least = 2 - (1 << (exponent_bits - 1));
    let exponent = (digits.ilog2() as i32 + power).max(least);
    let dropped = exponent - fraction_bits as i32 - power;
    let kept = if dropped <= 0 {
        digits << -dropped
    } else {
        let dropped = dropped.min(100);
        let (kept, rest, half) = (digits >> dropped, digits % (1 << dropped), 1 << (dropped - 1));
        kept + u128::from(rest > half || rest == half && kept % 2 == 1)
    };
    sign | ((((exponent - least) as u128) << fraction_bits) + kept).min(infinity.into()) as u64
}

/// 0 for a finite number, 1 for an infinity and 2 for a NaN.
fn kind(value: Value) -> u8 {
    match value {
        Value::Float(real) => u8::from(!real.is_finite()) + u8::from(real.is_nan()),
        Value::Integer(_) => 0,
    }
}

fn encode(value: Value, number: Number, saturate: bool) -> u64 {
    if let Some(format) = float_format(number) {
        let bits = encode_float(value, format);
        let result = decode(bits, number);
        // The largest float comes just before what an overflow gives.
        return bits - u64::from(saturate && kind(result) > kind(value));
    }
    let (low, high) = integer_range(number);
    let whole = match value {
        Value::Integer(value) if number == Number::Bool => (value != 0).into(),
        Value::Float(value) if number == Number::Bool => (value != 0.0).into(),
        Value::Integer(value) if saturate => value.clamp(low, high),
        Value::Integer(value) => value,
        Value::Float(value) if saturate => (value.round_ties_even() as i128).clamp(low, high),
        Value::Float(value) => (value as i128).clamp(low, high),
    };
    whole as u64 & u64::MAX >> (64 - 8 * number.size())
}

#[derive(Clone, Copy, Debug)]
struct Choices {
    saturate: bool,
    scale: Option<f64>,
    bias: Option<f64>,
}

const PLAIN: Choices = Choices { saturate: false, scale: None, bias: None };

fn model(bits: u64, from: Number, to: Number, Choices { saturate, scale, bias }: Choices) -> u64 {
    if from == to && scale.or(bias).is_none() {
        return bits;
    }
    let mut value = decode(bits, from);
    if scale.or(bias).is_some() {
        let is_wide =
            |it: Number| it == Number::F64 || float_format(it).is_none() && it.size() >= 4;
        value = Value::Float(if is_wide(from) || is_wide(to) {
            let item = f64::from_bits(encode(value, Number::F64, false));
            let scaled = scale.map_or(item, |scale| item * scale);
            bias.map_or(scaled, |bias| scaled + bias)
        } else {
            let item = f32::from_bits(encode(value, Number::F32, false) as u32);
            let scaled = scale.map_or(item, |scale| item * scale as f32);
            bias.map_or(scaled, |bias| scaled + bias as f32).into()
        });
    }
    encode(value, to, saturate)
}

/// All values of a short type. Of a long one, those around every power of two and every tie of a
/// narrower type, and some at random.
fn samples(number: Number) -> Vec<u64> {
    let bits = 8 * number.size() as u32;
    if bits <= 16 {
        return (0..1 << bits).collect();
    }
    let mut centres = vec![0];
    if float_format(number).is_some() {
        let powers = (-152..=-120).chain(-27..=66).chain(126..=129).map(|power| 2_f64.powi(power));
        let ties = [3, 4, 8, 11, 24].map(|digits| 2_f64.powi(-digits));
        let near = ties.iter().flat_map(|tie| [1.0 + tie, 1.0 + 3.0 * tie, 2.0 - tie]);
        let near = Vec::from_iter(near.chain([1.0, 1.25, 1.5, 1.75, 1.8125]));
        let halves =
            (0..=64).flat_map(|power| [-1.5, -1.0, -0.5, 0.5].map(|by| 2_f64.powi(power) + by));
        let values =
            powers.flat_map(|power| near.iter().map(move |near| near * power)).chain(halves);
        let values = values.chain([f64::INFINITY, f64::NAN, f64::MAX, f64::MIN_POSITIVE]);
        centres.extend(
            values.flat_map(|it| [it, -it]).map(|it| encode(Value::Float(it), number, false)),
        );
    } else {
        for power in 0..bits {
            let ties = [3, 4, 8, 11, 24, 53].map(|digits| (1_u64 << power) >> digits);
            let values =
                ties.into_iter().flat_map(|tie| [0, tie, 3 * tie]).map(|by| (1 << power) + by);
            centres.extend(values.flat_map(|value: u64| [value, value.wrapping_neg()]));
        }
    }
    let edges = centres.into_iter().flat_map(|at| [at.wrapping_sub(1), at, at.wrapping_add(1)]);
    let random =
        (1..2000_u64).map(|nth| nth.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(nth as u32));
    edges.chain(random).map(|value| value & u64::MAX >> (64 - bits)).collect()
}

fn to_bytes(values: &[u64], size: usize, order: ByteOrder) -> Vec<u8> {
    let mut bytes = Vec::new();
    for value in values {
        match order {
            ByteOrder::Little => bytes.extend_from_slice(&value.to_le_bytes()[..size]),
            ByteOrder::Big => bytes.extend_from_slice(&value.to_be_bytes()[8 - size..]),
        }
    }
    bytes
}

fn from_bytes(item: &[u8], order: ByteOrder) -> u64 {
    let append = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
    if order == ByteOrder::Big { item.iter().fold(0, append) } else { item.iter().rfold(0, append) }
}

fn check(from: Dtype, to: Dtype, choices: Choices, values: &[u64]) {
    let [(source, source_parts), (result, result_parts)] =
        [from, to].map(|it| parts(it.number().unwrap()));
    let count = values.len() / source_parts;
    let values = &values[..count * source_parts];
    let mut expected = Vec::new();
    for &bits in values {
        expected.push(model(bits, source, result, choices));
        expected.extend((result_parts > source_parts).then_some(0));
    }
    let bytes = to_bytes(values, source.size(), from.byte_order());
    let expected_bytes = to_bytes(&expected, result.size(), to.byte_order());

    let mut astype = Astype::new(to).saturate(choices.saturate);
    astype = choices.scale.into_iter().fold(astype, Astype::scale);
    astype = choices.bias.into_iter().fold(astype, Astype::bias);
    let chain = Chain::dense([count], from).unwrap().then(Operation::Astype(astype)).unwrap();
    let is_nan = |bits| matches!(decode(bits, result), Value::Float(value) if value.is_nan());
    for backend in Backend::available() {
        let mut got = vec![0xEE; 1 + count * to.size()];
        let plan = chain.plan(Options::new().backend(backend)).unwrap();
        plan.run_lists(&[&bytes], &mut [&mut got[1..]]).unwrap();
        let size = result.size();
        for (nth, (got, wanted)) in
            got[1..].chunks(size).zip(expected_bytes.chunks(size)).enumerate()
        {
            assert!(
                got == wanted || is_nan(expected[nth]) && is_nan(from_bytes(got, to.byte_order())),
                "{from} {:#x} to {to} with {choices:?} on {backend}: {got:x?}, not {wanted:x?}",
                values[nth * source_parts / result_parts]
            );
        }
    }
}

/// Each pair that converts, with samples of the first type.
fn for_each_pair(mut visit: impl FnMut(Number, Number, &[u64])) {
    println!("back ends: {:?}", Vec::from_iter(Backend::available()));
    for &from in Number::ALL {
        let values = samples(parts(from).0);
        let results = Number::ALL.iter().filter(|&&to| parts(to).1 >= parts(from).1);
        results.for_each(|&to| visit(from, to, &values));
    }
}

#[test]
fn every_pair_follows_the_rules() {
    for_each_pair(|from, to, values| check(from.into(), to.into(), PLAIN, values));
}

#[test]
fn every_pair_saturates() {
    let saturating = Choices { saturate: true, ..PLAIN };
    for_each_pair(|from, to, values| check(from.into(), to.into(), saturating, values));
}

#[test]
fn every_real_source_is_scaled_in_the_working_type() {
    for_each_pair(|from, to, values| {
        if parts(from).1 == 1 {
            let both = Choices { saturate: true, scale: Some(0.1), bias: Some(-1.0 / 3.0) };
            check(from.into(), to.into(), both, values);
            let few = Vec::from_iter(values.iter().copied().step_by(values.len() / 256));
            check(from.into(), to.into(), Choices { scale: Some(-3.7), ..PLAIN }, &few);
            check(from.into(), to.into(), Choices { bias: Some(0.0), ..PLAIN }, &few);
        }
    });
}

#[test]
fn either_side_may_have_either_byte_order_and_any_length() {
    use ByteOrder::{Big, Little};
    for_each_pair(|from, to, values| {
        for (first, second, len) in [(Big, Little, 1201), (Little, Big, 67), (Big, Big, 6)] {
            let values = Vec::from_iter(values.iter().cycle().step_by(97).take(len).copied());
            check(Dtype::new(from, first), Dtype::new(to, second), PLAIN, &values);
        }
    });
}

/// Whether a value that is no gap wraps, is stopped at the end of a range, or is no longer finite.
fn overflows(bits: u64, from: Number, to: Number, choices: Choices) -> bool {
    if float_format(to).is_some() {
        let result = decode(model(bits, from, to, choices), to);
        return kind(result) > kind(decode(bits, from));
    }
    let is_wide = |it: Number| it == Number::F64 || float_format(it).is_none() && it.size() >= 4;
    let work = if is_wide(from) || is_wide(to) { Number::F64 } else { Number::F32 };
    let value = match choices.scale {
        Some(_) => decode(model(bits, from, work, choices), work),
        None => decode(bits, from),
    };
    let whole = match value {
        Value::Integer(whole) => whole,
        Value::Float(real) => real as i128,
    };
    let (low, high) = integer_range(to);
    to != Number::Bool && !choices.saturate && !(low..=high).contains(&whole)
}

/// Runs a conversion in which `marker` and NaN become `gap`. Each alarm must be as the model has it.
fn check_care(from: Dtype, to: Dtype, choices: Choices, [marker, gap]: [u64; 2], values: &[u64]) {
    let [source, result] = [from, to].map(|it| it.number().unwrap());
    let is_same = |one, other, number| match (decode(one, number), decode(other, number)) {
        (Value::Float(one), Value::Float(other)) => one == other,
        _ => one == other,
    };
    let is_gap = |bits| !is_same(bits, bits, source) || is_same(bits, marker, source);
    let converted = |bits| if is_gap(bits) { gap } else { model(bits, source, result, choices) };
    let expected = Vec::from_iter(values.iter().copied().map(converted));
    let plain = || values.iter().copied().filter(|&it| !is_gap(it));
    let raised = [
        plain().count() < values.len(),
        plain().any(|it| is_same(converted(it), gap, result)),
        plain().any(|it| overflows(it, source, result, choices)),
    ];
    for backend in Backend::available() {
        let alarms = [(); 3].map(|()| Alarm::new());
        let [on_gap, on_collision, on_overflow] = alarms.clone().map(Some);
        let markers = vec![to_bytes(&[marker], from.size(), from.byte_order())];
        let gap = Some(to_bytes(&[gap], to.size(), to.byte_order()));
        let care = Care { markers, gap, on_gap, on_collision, on_overflow };
        let astype = Astype::new(to).saturate(choices.saturate).with_care(care);
        let astype = Operation::Astype(choices.scale.into_iter().fold(astype, Astype::scale));
        let chain = Chain::dense([values.len()], from).unwrap().then(astype).unwrap();
        let (bytes, mut got) =
            (to_bytes(values, from.size(), from.byte_order()), vec![0; values.len() * to.size()]);
        chain.plan(Options::new().backend(backend)).unwrap().run_bytes(&bytes, &mut got).unwrap();
        let case = || format!("{from} {:x?} to {to}, {choices:?}, {backend}", values.first());
        assert!(got == to_bytes(&expected, to.size(), to.byte_order()), "{}", case());
        assert_eq!(alarms.map(|it| it.is_raised()), raised, "{}", case());
    }
}

#[test]
fn every_real_pair_keeps_its_gaps_and_tells_of_lost_values() {
    let ways = [PLAIN, Choices { saturate: true, ..PLAIN }, Choices { scale: Some(3.5), ..PLAIN }];
    for_each_pair(|from, to, values| {
        if parts(to).1 > 1 || from == Number::Bool {
            return;
        }
        let some = Vec::from_iter(values.iter().copied().step_by(values.len() / 700 + 1));
        for (choices, order) in ways.into_iter().zip([ByteOrder::Little, ByteOrder::Big].repeat(2))
        {
            let [source, result] = [from, to].map(|it| Dtype::new(it, order));
            let gap = encode(Value::Integer(order as i128), to, false);
            let marker = encode(Value::Integer(7 * i128::from(choices.saturate)), from, false);
            check_care(source, result, choices, [marker, gap], &some);
            // Together, the values that fit raise no alarm, and each that only just fails does.
            let fits = |it: u64| !overflows(it, from, to, choices);
            let fitting = Vec::from_iter(values.iter().copied().filter(|&it| fits(it)));
            let is_edge = |&it: &u64| it > 0 && fits(it) != fits(it - 1);
            let edges = values.iter().copied().filter(is_edge).take(6);
            for one in edges.flat_map(|it| [it - 1, it]) {
                check_care(source, result, choices, [marker, gap], &[one]);
            }
            let fitting = Vec::from_iter(fitting.iter().copied().step_by(fitting.len() / 700 + 1));
            check_care(source, result, choices, [marker, gap], &fitting);
        }
    });
}

fn convert<S: restride::NoUninit>(items: &[S], from: Number, astype: Astype) -> Vec<u16> {
    let chain = Chain::dense([items.len()], from).unwrap().then(Operation::Astype(astype)).unwrap();
    let on = |backend| {
        let mut result = vec![0; items.len()];
        chain
            .plan(Options::new().backend(backend))
            .unwrap()
            .run_lists(&[items], &mut [&mut result])
            .unwrap();
        result
    };
    assert!(Backend::available().all(|backend| on(backend) == on(Backend::Portable)));
    on(Backend::Portable)
}

#[test]
fn floats_out_of_range_stop_at_the_ends_whatever_the_length() {
    for times in [1, 100] {
        let floats = [-1.5, -0.5, 65535.9, 70000.0, f32::NAN, f32::INFINITY].repeat(times);
        let result = convert(&floats, Number::F32, Astype::new(Number::U16));
        assert_eq!(result, [0, 0, 65535, 65535, 0, 65535].repeat(times));
    }
}

#[test]
fn bfloat16_is_rounded_once_to_nearest_even() {
    let to_bf16 = || Astype::new(Number::Bf16);
    let floats = [0x3f80_8000_u32, 0x3f81_8000, 0x3f80_8001, 0x7f7f_ffff];
    assert_eq!(convert(&floats, Number::F32, to_bf16()), [0x3f80, 0x3f82, 0x3f81, 0x7f80]);
    let nans = convert(&[0x7f80_0001_u32, 0x7fff_ffff], Number::F32, to_bf16());
    assert!(nans.iter().all(|bits| bits & 0x7fff > 0x7f80));
    let above_a_tie = 1.0 + 2_f64.powi(-8) + 2_f64.powi(-30);
    assert_eq!(convert(&[above_a_tie], Number::F64, to_bf16()), [0x3f81]);
}

#[test]
fn saturating_rounds_to_nearest() {
    let pack = Astype::new(Number::I16).scale(10.0).saturate(true);
    assert_eq!(convert(&[0.3_f64, -0.7], Number::F64, pack), [3, -7_i16 as u16]);
}

#[test]
fn a_string_changes_byte_order_letter_by_letter() {
    let swap = Operation::SwapBytes(vec![0..4, 4..8]);
    let chain = Chain::dense([1], Dtype::opaque(8)).unwrap().then(swap).unwrap();
    let mut swapped = [0xEE; 8];
    chain
        .plan(Options::new())
        .unwrap()
        .run_lists(&[b"a\0\0\0b\0\0\0"], &mut [&mut swapped])
        .unwrap();
    assert_eq!(&swapped, b"\0\0\0a\0\0\0b");
}

#[test]
fn factors_follow_a_long_axis() {
    let (rows, columns) = (3, 20_000);
    let items = Vec::from_iter((0..rows * columns).map(|nth| nth as u8));
    let scale = Factor::Along { axis: 1, values: (0..columns).map(|at| at as f64).collect() };
    let bias = Factor::Along { axis: 0, values: vec![0.25, 0.5, 0.75] };
    let lazy = View::new(&items, [rows, columns]).unwrap().lazy();
    let scaled = lazy.astype_with::<f32>(|astype| astype.scale(scale).bias(bias)).unwrap();
    let expected = items.iter().enumerate().map(|(nth, &item)| {
        f32::from(item) * (nth % columns) as f32 + (nth / columns + 1) as f32 / 4.0
    });
    assert_eq!(scaled.to_array().unwrap().as_slice(), Vec::from_iter(expected));
}

#[test]
fn bad_conversions_are_refused_by_name() {
    let refusal = |from: Dtype, astype| {
        let error =
            Chain::dense([2, 3], from).unwrap().then(Operation::Astype(astype)).unwrap_err();
        (error.kind(), error.to_string())
    };
    let along =
        |axis, len| Astype::new(Number::F32).bias(Factor::Along { axis, values: vec![1.0; len] });
    let (byte, complex) = (Number::U8.into(), Number::Complex64.into());
    for (from, astype, kind, words) in [
        (
            Dtype::opaque(4),
            Astype::new(Number::F32),
            ErrorKind::Type,
            "opaque items of 4 bytes to float32",
        ),
        (complex, Astype::new(Number::F64), ErrorKind::Type, "imaginary part"),
        (complex, Astype::new(complex).scale(2.0), ErrorKind::Type, "only to real numbers"),
        (
            byte,
            along(-1, 2),
            ErrorKind::Shape,
            "axis 1 has size 3, so the bias needs as many values, not 2",
        ),
        (byte, along(2, 2), ErrorKind::Axis, "axis 2 is out of range for rank 2"),
    ] {
        let (got, text) = refusal(from, astype);
        assert!(got == kind && text.starts_with("astype: ") && text.contains(words), "{text}");
    }
}

#[test]
#[cfg(feature = "half")]
fn half_floats_are_numeric() {
    let lazy = View::new(&[1.5_f32, -0.1], [2]).unwrap().lazy();
    let short = lazy.astype::<half::f16>().unwrap().astype::<half::bf16>().unwrap();
    let expected = [1.5, -0.1].map(|it| half::bf16::from_f32(half::f16::from_f32(it).to_f32()));
    assert_eq!(short.to_array().unwrap().as_slice(), expected);
}
