// Stands in for the wheel's vectorised sort, which without SIMD is emulated and several times slower than a plain one.
#pragma once

#include <algorithm>
#include <functional>

template <typename T> void sort_numbers(T *values, long length, bool is_descending) {
  // NaNs come last in either direction.
  T *end = std::partition(values, values + length, [](T value) { return value == value; });
  // With this order, libc++ has its sort without branches in the headers.
  std::sort(values, end, std::greater<T>());
  if (!is_descending) std::reverse(values, end);
}

// np::highway::qsort_simd::QSort<T>, where `letter` is T in a mangled name.
#define STAND_IN_FOR_SORT(T, letter)                                                                                   \
  extern "C" [[gnu::visibility("default")]] void emscripten__ZN2np7highway10qsort_simd5QSortI##letter##EEvPT_lb(        \
      T *values, long length, bool is_descending) { /* NOLINT(bugprone-macro-parentheses) */                           \
    sort_numbers(values, length, is_descending);                                                                       \
  }
// NOLINTBEGIN(bugprone-reserved-identifier, misc-definitions-in-headers)
STAND_IN_FOR_SORT(int, i)
STAND_IN_FOR_SORT(unsigned, j)
STAND_IN_FOR_SORT(long long, x)
STAND_IN_FOR_SORT(unsigned long long, y)
STAND_IN_FOR_SORT(float, f)
STAND_IN_FOR_SORT(double, d)
// NOLINTEND(bugprone-reserved-identifier, misc-definitions-in-headers)
