// exp and tanh on vectors. An element's result never depends on its neighbours.
#pragma once

#include "vectors.hpp"

constexpr long double LN_2 = 0.693147180559945309417232121458176568L;

// e^x as scale * (1 + rest).
template <typename T> struct Split {
  Vector<T> scale, rest;
};

constexpr int TABLE_BITS = 7;
constexpr int TABLE_LENGTH = 1 << TABLE_BITS;

// 2^(index / TABLE_LENGTH), each rounded and with the relative error of that.
struct Roots {
  double entries[TABLE_LENGTH][2] = {};

  constexpr Roots() {
    for (int index = 0; index < TABLE_LENGTH; index++) {
      long double sum = 0, term = 1;
      for (int order = 1; order < 32; order++) {
        sum += term;
        term *= LN_2 * index / TABLE_LENGTH / order;
      }
      entries[index][0] = static_cast<double>(sum);
      entries[index][1] = static_cast<double>(sum / entries[index][0] - 1);
    }
  }
};

inline Split<double> split(Vector<double> x) {
  using Bits = Vector<unsigned long long>;
  alignas(VECTOR_BYTES) static constexpr Roots ROOTS;
  // Adding this leaves the nearest whole number in the low bits.
  constexpr double ROUNDER = 0x1.8p52;
  // The first has so few bits that its multiples are exact.
  constexpr double STEP = static_cast<float>(LN_2 / TABLE_LENGTH), STEP_ERROR = LN_2 / TABLE_LENGTH - STEP;
  const Vector<double> rounded = x * static_cast<double>(TABLE_LENGTH / LN_2) + ROUNDER, steps = rounded - ROUNDER;
  const Vector<double> r = x - steps * STEP - steps * STEP_ERROR, r2 = r * r;
  const Vector<unsigned> indices = Vector<unsigned>(rounded) % TABLE_LENGTH;
  const Vector<double> first = load(ROOTS.entries[indices[0]]), second = load(ROOTS.entries[indices[2]]);
  const Vector<double> root = __builtin_shufflevector(first, second, 0, 2);
  const Vector<double> root_error = __builtin_shufflevector(first, second, 1, 3);
  const Vector<double> higher = r2 * ((1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120) + r2 * (1. / 720)));
  return {Vector<double>(Bits(root) + (Bits(rounded) >> TABLE_BITS << 52)), r + (higher + root_error)};
}

inline Split<float> split(Vector<float> x) {
  // The low bits then hold the exponent of a float, with its bias.
  constexpr float ROUNDER = 0x1.8p23F + 127;
  constexpr float STEP = 0x1.62ep-1F, STEP_ERROR = LN_2 - STEP;
  const Vector<float> rounded = x * static_cast<float>(1 / LN_2) + ROUNDER, steps = rounded - ROUNDER;
  const Vector<float> r = x - steps * STEP - steps * STEP_ERROR, r2 = r * r;
  const Vector<float> highest = (1.F / 24 + r * (1.F / 120)) + r2 * (1.F / 720 + r * (1.F / 5040));
  return {Vector<float>(Vector<unsigned>(rounded) << 23), r + r2 * ((1.F / 2 + r * (1.F / 6)) + r2 * highest)};
}

// Up to this size, the parts of a split are normal numbers.
template <typename T> constexpr T LARGEST_EXPONENT = SIZE<T> == 8 ? 660 : 80;
// From here on, tanh rounds to 1.
template <typename T> constexpr T SATURATED = 20;

template <typename T> Vector<T> exp_of(Vector<T> x) {
  const auto [scale, rest] = split(x);
  Vector<T> result = scale + scale * rest;
  if (any(__builtin_elementwise_abs(x) > LARGEST_EXPONENT<T>)) [[unlikely]] {
    for (long lane = 0; lane < LANES<T>; lane++) {
      if (__builtin_fabs(x[lane]) > LARGEST_EXPONENT<T>) result[lane] = static_cast<T>(__builtin_exp(x[lane]));
    }
  }
  return result;
}

template <typename T> Vector<T> tanh_of(Vector<T> x) {
  Vector<T> size = __builtin_elementwise_abs(x);
  size = SATURATED<T> < size ? splat(SATURATED<T>) : size;
  const auto [scale, rest] = split(size + size);
  const Vector<T> less_one = (scale - 1) + scale * rest;
  return __builtin_elementwise_copysign(less_one / (less_one + 2), x);
}
