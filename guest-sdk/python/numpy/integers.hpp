// C's `long` has 32 bits here. NumPy keeps indices in it, and no array of that type may reach the user.
#pragma once

#include "abi.hpp"
#include "vectors.hpp"

// Takes over a result, and returns it with int64 in the place of `long`.
inline Object *widened(Object *result) {
  if (!result) return nullptr;
  DataType *const wide = numpy.type(INT64);
  Object *replacement = nullptr;
  if (result->type == &PyTuple_Type) {
    replacement = PyTuple_New(PyTuple_Size(result));
    for (long index = 0; replacement && index < PyTuple_Size(result); index++) {
      Object *item = PyTuple_GetItem(result, index);
      Py_IncRef(item);
      item = widened(item);
      if (item) {
        PyTuple_SetItem(replacement, index, item);
      } else {
        Py_DecRef(replacement);
        replacement = nullptr;
      }
    }
  } else if (result->type == numpy.type(C_LONG)->scalar_type) {
    replacement = PyObject_CallFunctionObjArgs(wide->scalar_type, result, nullptr);
  } else if (PyType_IsSubtype(result->type, numpy.array_type()) && reinterpret_cast<Array *>(result)->type->number == C_LONG) {
    replacement = PyObject_CallMethod(result, "astype", "O", wide);
  } else {
    return result;
  }
  Py_DecRef(result);
  return replacement;
}

// A ufunc takes the first loop that its operands fit, and int64 is said to fit `long`.
inline void hide_narrow_loops(Ufunc *ufunc) {
  for (int index = 0; index < ufunc->signature_count * ufunc->operands; index++) {
    char &number = ufunc->signatures[index];
    if (number == C_LONG) number = INT64;
    if (number == C_UNSIGNED_LONG) number = UINT64;
  }
}

template <typename From> int cast_to_index(CastContext *, char *const *operands, const long *lengths, const long *steps, void *) {
  const char *in = operands[0];
  char *out = operands[1];
  for (long left = *lengths; left > 0; left--, in += steps[0], out += steps[1]) {
    const From value = *reinterpret_cast<const From *>(in);
    const long index = static_cast<long>(value);
    if (static_cast<From>(index) != value) {
      const int state = PyGILState_Ensure();
      PyErr_SetString(PyExc_OverflowError, "an index or a count is past 2**31, which NumPy in the sandbox cannot hold: "
                                           "make it smaller first, or run the file with `--native`");
      PyGILState_Release(state);
      return -1;
    }
    *reinterpret_cast<long *>(out) = index;
  }
  return 0;
}

// C leaves it open what a float out of range becomes. This is what it becomes on x86-64, where WebAssembly saturates.
template <typename To> To truncated(double value) {
  constexpr bool IS_UNSIGNED = static_cast<To>(-1) > 0;
  if constexpr (SIZE<To> < 4 || (SIZE<To> == 4 && !IS_UNSIGNED)) {
    return static_cast<To>(value > -0x1p31 && value < 0x1p31 ? static_cast<int>(value) : -__INT_MAX__ - 1);
  } else if (SIZE<To> == 8 && IS_UNSIGNED && value >= 0x1p63) {
    return value < 0x1p64 ? static_cast<To>(value) : 0;
  } else {
    return static_cast<To>(value > -0x1p63 && value < 0x1p63 ? static_cast<long long>(value) : -__LONG_LONG_MAX__ - 1);
  }
}

template <typename From, typename To> CastLoop *stock_cast;

template <typename From, typename To>
int cast_to_integer(CastContext *context, char *const *operands, const long *lengths, const long *steps, void *data) {
  if (context->flags & CHECKS_VALUES) return stock_cast<From, To>(context, operands, lengths, steps, data);
  const Strided<From> in{operands[0], steps[0]};
  const Strided<To> out{operands[1], steps[1]};
  for (long index = 0, length = *lengths; index < length; index++) out[index] = truncated<To>(in[index]);
  return 0;
}

inline void replace_loops(ArrayMethod *cast, CastLoop *loop) {
  cast->strided = cast->contiguous = cast->unaligned = cast->unaligned_contiguous = loop;
}

template <typename From, typename To> void mend_float_cast(ArrayMethod *cast) {
  stock_cast<From, To> = cast->unaligned;
  replace_loops(cast, cast_to_integer<From, To>);
}

template <typename From> void mend_float_cast(ArrayMethod *cast, int to) {
  // In the order of their numbers, from 1.
  constexpr void (*MENDERS[])(ArrayMethod *) = {
      mend_float_cast<From, signed char>, mend_float_cast<From, unsigned char>,
      mend_float_cast<From, short>,       mend_float_cast<From, unsigned short>,
      mend_float_cast<From, int>,         mend_float_cast<From, unsigned>,
      mend_float_cast<From, long>,        mend_float_cast<From, unsigned long>,
      mend_float_cast<From, long long>,   mend_float_cast<From, unsigned long long>};
  MENDERS[to - 1](cast);
}

inline void mend_cast(ArrayMethod *cast, int from, int to) {
  if (from == FLOAT32) return mend_float_cast<float>(cast, to);
  if (from == FLOAT64) return mend_float_cast<double>(cast, to);
  replace_loops(cast, from == INT64 ? cast_to_index<long long> : cast_to_index<unsigned long long>);
  // Natively the two are one type, so whatever takes indices takes an int64.
  if (from == INT64) cast->casting = SAFE_CASTING;
}
