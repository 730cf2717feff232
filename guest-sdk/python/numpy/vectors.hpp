// WebAssembly's 128-bit vectors. It has no fused multiply-add, so every machine rounds alike.
#pragma once

constexpr long VECTOR_BYTES = 16;

template <typename T> using Vector [[gnu::vector_size(VECTOR_BYTES), gnu::aligned(1), gnu::may_alias]] = T;
template <typename T> constexpr long SIZE = sizeof(T);
template <typename T> constexpr long LANES = VECTOR_BYTES / SIZE<T>;

template <typename T> Vector<T> splat(T value) { return value - Vector<T>{}; }

template <typename T> Vector<T> load(const T *from) {
  Vector<T> vector;
  __builtin_memcpy(&vector, from, VECTOR_BYTES);
  return vector;
}

template <typename T> void store(T *to, Vector<T> vector) { __builtin_memcpy(to, &vector, VECTOR_BYTES); }

// Whether any lane of a comparison holds.
template <typename Mask> bool any(Mask mask) { return __builtin_wasm_any_true_v128(Vector<signed char>(mask)); }

// Elements that lie `step` bytes apart.
template <typename T> struct Strided {
  char *start;
  long step;

  T &operator[](long index) const { return *reinterpret_cast<T *>(start + index * step); }
  [[nodiscard]] bool is_contiguous() const { return step == SIZE<T>; }
};
