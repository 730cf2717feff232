// Faster loops for the ufuncs that numerical code spends its time in. The wheel has no SIMD.
#pragma once

#include "abi.hpp"
#include "exponential.hpp"
#include "products.hpp"

// Shorter runs, and all that is not plainly contiguous, go to the wheel's own loop.
constexpr long SHORTEST_RUN = 16;

// Signed integers wrap around.
constexpr auto add = [](auto a, auto b) { return a + b; };
constexpr auto subtract = [](auto a, auto b) { return a - b; };
constexpr auto times = [](auto a, auto b) { return a * b; };
constexpr auto divide = [](auto a, auto b) { return a / b; };
constexpr auto maximum = [](auto a, auto b) { return ((a > b) | (a != a)) ? a : b; };
constexpr auto minimum = [](auto a, auto b) { return ((a < b) | (a != a)) ? a : b; };
constexpr auto less = [](auto a, auto b) { return a < b; };
constexpr auto greater = [](auto a, auto b) { return a > b; };
constexpr auto less_equal = [](auto a, auto b) { return a <= b; };
constexpr auto greater_equal = [](auto a, auto b) { return a >= b; };
constexpr auto negative = [](auto a) { return -a; };
constexpr auto square = [](auto a) { return a * a; };
constexpr auto absolute = [](auto a) { return __builtin_elementwise_abs(a); };
constexpr auto square_root = [](auto a) { return __builtin_elementwise_sqrt(a); };

// Whether writing `out` from the front leaves each element of `in` as it is until it has been read.
template <typename In, typename Out> bool are_independent(Strided<In> in, Strided<Out> out, long length) {
  const bool is_in_place = in.start == out.start && in.step == out.step;
  return is_in_place || in.start + in.step * (length - 1) + SIZE<In> <= out.start || out.start + out.step * length <= in.start;
}

template <typename Out, typename Element> void fill(Out *out, long length, Element element) {
#pragma clang loop vectorize(assume_safety) vectorize_width(LANES<Out>) interleave_count(SIZE<Out> == 1 ? 1 : 4)
  for (long index = 0; index < length; index++) out[index] = element(index);
}

template <typename T, auto operation> struct Binary {
  using Out = decltype(operation(T{}, T{}));
  static constexpr int SIGNATURE[] = {NUMBER_OF<T>, NUMBER_OF<T>, NUMBER_OF<Out>};
  static inline Loop *stock;

  static void loop(char **operands, const long *lengths, const long *steps, void *data) {
    const Strided<T> left{operands[0], steps[0]}, right{operands[1], steps[1]};
    const Strided<Out> out{operands[2], steps[2]};
    const long length = *lengths;
    if (length >= SHORTEST_RUN && out.is_contiguous() && are_independent(left, out, length) &&
        are_independent(right, out, length)) {
      const T *a = &left[0], *b = &right[0];
      if (left.is_contiguous() && right.is_contiguous()) {
        return fill(&out[0], length, [a, b](long index) { return operation(a[index], b[index]); });
      }
      if (left.is_contiguous() && right.step == 0) {
        return fill(&out[0], length, [a, b = *b](long index) { return operation(a[index], b); });
      }
      if (left.step == 0 && right.is_contiguous()) {
        return fill(&out[0], length, [a = *a, b](long index) { return operation(a, b[index]); });
      }
    }
    stock(operands, lengths, steps, data);
  }
};

// Adds reductions, for an operation whose result depends on no order unless a value is NaN.
template <typename T, auto operation, auto on_vectors> struct Reducing : Binary<T, operation> {
  static void loop(char **operands, const long *lengths, const long *steps, void *data) {
    constexpr long CHAINS = 4, RUN = CHAINS * LANES<T>;
    const long length = *lengths;
    if (operands[0] != operands[2] || steps[0] != 0 || steps[2] != 0 || steps[1] != SIZE<T> || length < 2 * RUN) {
      return Binary<T, operation>::loop(operands, lengths, steps, data);
    }
    const T *values = reinterpret_cast<T *>(operands[1]);
    // A NaN shows in the total.
    Vector<T> results[CHAINS], totals[CHAINS];
    for (long chain = 0; chain < CHAINS; chain++) results[chain] = totals[chain] = load(values + chain * LANES<T>);
    long done = RUN;
    for (; done + RUN <= length; done += RUN) {
      for (long chain = 0; chain < CHAINS; chain++) {
        const Vector<T> next = load(values + done + chain * LANES<T>);
        results[chain] = on_vectors(results[chain], next);
        totals[chain] += next;
      }
    }
    T result = *reinterpret_cast<T *>(operands[0]);
    for (long chain = 0; chain < CHAINS; chain++) {
      if (any(totals[chain] != totals[chain])) return Binary<T, operation>::stock(operands, lengths, steps, data);
      for (long lane = 0; lane < LANES<T>; lane++) result = operation(result, results[chain][lane]);
    }
    for (; done < length; done++) result = operation(result, values[done]);
    *reinterpret_cast<T *>(operands[2]) = result;
  }
};

template <typename T, auto operation> struct Unary {
  static constexpr int SIGNATURE[] = {NUMBER_OF<T>, NUMBER_OF<T>};
  static inline Loop *stock;

  static void loop(char **operands, const long *lengths, const long *steps, void *data) {
    const Strided<T> in{operands[0], steps[0]}, out{operands[1], steps[1]};
    if (*lengths < SHORTEST_RUN || !in.is_contiguous() || !out.is_contiguous() || !are_independent(in, out, *lengths)) {
      return stock(operands, lengths, steps, data);
    }
    fill(&out[0], *lengths, [a = &in[0]](long index) { return operation(a[index]); });
  }
};

// Never the wheel's loop, whose last digit may differ.
template <typename T, Vector<T> (*function)(Vector<T>)> struct Vectorised {
  static constexpr int SIGNATURE[] = {NUMBER_OF<T>, NUMBER_OF<T>};
  static inline Loop *stock;

  static void loop(char **operands, const long *lengths, const long *steps, void *) {
    const Strided<T> in{operands[0], steps[0]}, out{operands[1], steps[1]};
    const long length = *lengths;
    long done = 0;
    if (in.is_contiguous() && out.is_contiguous()) {
      for (; done + LANES<T> <= length; done += LANES<T>) store(&out[0] + done, function(load(&in[0] + done)));
    }
    for (; done < length; done++) out[done] = function(splat(in[done]))[0];
  }
};

// matmul and its three relatives, which lack the left operand's rows or the right one's columns.
template <typename T, bool HAS_ROWS, bool HAS_COLUMNS> struct Product {
  static constexpr int SIGNATURE[] = {NUMBER_OF<T>, NUMBER_OF<T>, NUMBER_OF<T>};
  static inline Loop *stock;

  static void loop(char **operands, const long *lengths, const long *steps, void *) {
    const long *length = lengths + 1, *step = steps + 3;
    const long rows = HAS_ROWS ? *length++ : 1, depth = *length++, columns = HAS_COLUMNS ? *length : 1;
    Matrix<T> left{operands[0], rows, depth, HAS_ROWS ? *step++ : 0, *step++};
    Matrix<T> right{operands[1], depth, columns, *step++, HAS_COLUMNS ? *step++ : 0};
    Matrix<T> out{operands[2], rows, columns, HAS_ROWS ? *step++ : 0, HAS_COLUMNS ? *step : 0};
    for (long done = 0; done < lengths[0]; done++) {
      multiply(left, right, out);
      left.start += steps[0], right.start += steps[1], out.start += steps[2];
    }
  }
};

template <typename T> void dot_function(char *left, long left_step, char *right, long right_step, char *out, long length, void *) {
  *reinterpret_cast<T *>(out) = dot<T>({left, left_step}, {right, right_step}, length);
}

template <typename... Loops> void replace_if_named(Ufunc *ufunc, const char *name) {
  if (__builtin_strcmp(ufunc->name, name) == 0) (numpy.replace_loop(ufunc, Loops::loop, Loops::SIGNATURE, &Loops::stock), ...);
}

template <typename T> void speed_up_integers(Ufunc *ufunc) {
  replace_if_named<Reducing<T, add, add>>(ufunc, "add");
  replace_if_named<Binary<T, subtract>>(ufunc, "subtract");
  replace_if_named<Binary<T, times>>(ufunc, "multiply");
}

template <typename T> void speed_up_floats(Ufunc *ufunc) {
  constexpr auto larger = [](Vector<T> a, Vector<T> b) { return a < b ? b : a; };
  constexpr auto smaller = [](Vector<T> a, Vector<T> b) { return b < a ? b : a; };
  replace_if_named<Binary<T, add>>(ufunc, "add");
  replace_if_named<Binary<T, subtract>>(ufunc, "subtract");
  replace_if_named<Binary<T, times>>(ufunc, "multiply");
  replace_if_named<Binary<T, divide>>(ufunc, "divide");
  replace_if_named<Binary<T, less>>(ufunc, "less");
  replace_if_named<Binary<T, greater>>(ufunc, "greater");
  replace_if_named<Binary<T, less_equal>>(ufunc, "less_equal");
  replace_if_named<Binary<T, greater_equal>>(ufunc, "greater_equal");
  replace_if_named<Reducing<T, maximum, larger>>(ufunc, "maximum");
  replace_if_named<Reducing<T, minimum, smaller>>(ufunc, "minimum");
  replace_if_named<Unary<T, negative>>(ufunc, "negative");
  replace_if_named<Unary<T, square>>(ufunc, "square");
  replace_if_named<Unary<T, absolute>>(ufunc, "absolute");
  replace_if_named<Unary<T, square_root>>(ufunc, "sqrt");
  replace_if_named<Vectorised<T, exp_of<T>>>(ufunc, "exp");
  replace_if_named<Vectorised<T, tanh_of<T>>>(ufunc, "tanh");
  replace_if_named<Product<T, true, true>>(ufunc, "matmul");
  replace_if_named<Product<T, true, false>>(ufunc, "matvec");
  replace_if_named<Product<T, false, true>>(ufunc, "vecmat");
  replace_if_named<Product<T, false, false>>(ufunc, "vecdot");
}
