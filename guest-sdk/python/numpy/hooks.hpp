// Steps in between CPython and a C function of NumPy. Every reference to the function sees the change.
#pragma once

#include "integers.hpp"

struct Hook {
  enum Purpose {
    WIDEN,
    // The function takes one argument fewer than it is given, which traps in WebAssembly.
    DROP_ARGUMENT,
    // Without BLAS, `dot` takes one element at a time.
    MULTIPLY_MATRICES,
  } purpose;
  void *function;
  // For WIDEN, a function that sees each result and may raise. For MULTIPLY_MATRICES, matmul.
  Object *helper;
};

constexpr int MOST_HOOKS = 48;
inline Hook hooks[MOST_HOOKS];

inline bool is_float_matrix_or_vector(Object *object) {
  const auto *array = reinterpret_cast<Array *>(object);
  return object->type == numpy.array_type() && (array->dimensions == 1 || array->dimensions == 2) &&
         (array->type->number == FLOAT32 || array->type->number == FLOAT64);
}

inline bool is_matrix_product(Object *left, Object *right) {
  const auto *a = reinterpret_cast<Array *>(left), *b = reinterpret_cast<Array *>(right);
  return is_float_matrix_or_vector(left) && is_float_matrix_or_vector(right) && a->dimensions + b->dimensions > 2 &&
         a->shape[a->dimensions - 1] == b->shape[0];
}

// Every argument of a C function here is 32 bits wide.
inline Object *call(void *function, int arity, Object *const *words) {
  using Word = Object *;
  if (arity == 1) return reinterpret_cast<Word (*)(Word)>(function)(words[0]);
  if (arity == 2) return reinterpret_cast<Word (*)(Word, Word)>(function)(words[0], words[1]);
  if (arity == 3) return reinterpret_cast<Word (*)(Word, Word, Word)>(function)(words[0], words[1], words[2]);
  return reinterpret_cast<Word (*)(Word, Word, Word, Word)>(function)(words[0], words[1], words[2], words[3]);
}

[[gnu::noinline]] inline Object *run(const Hook &hook, int arity, Object *const *words) {
  if (hook.purpose == Hook::DROP_ARGUMENT) return call(hook.function, arity - 1, words);
  if (hook.purpose == Hook::MULTIPLY_MATRICES) {
    const bool is_method = words[0] && PyType_IsSubtype(words[0]->type, numpy.array_type());
    const auto *arguments = reinterpret_cast<Object **>(words[1]);
    if (arity == 4 && !words[3] && reinterpret_cast<long>(words[2]) + is_method == 2) {
      Object *left = is_method ? words[0] : arguments[0], *right = arguments[is_method ? 0 : 1];
      if (is_matrix_product(left, right)) return PyObject_CallFunctionObjArgs(hook.helper, left, right, nullptr);
    }
    return call(hook.function, arity, words);
  }
  Object *result = widened(call(hook.function, arity, words));
  if (!result || hook.helper == &_Py_NoneStruct) return result;
  Object *verdict = PyObject_CallFunctionObjArgs(hook.helper, result, nullptr);
  Py_DecRef(verdict ? verdict : result);
  return verdict ? result : nullptr;
}

template <int INDEX, typename... Words> Object *trampoline(Words... words) {
  Object *const all[] = {words...};
  return run(hooks[INDEX], sizeof...(words), all);
}

template <int INDEX = 0> void *trampoline_for(int index, int arity) {
  using Word = Object *;
  if constexpr (INDEX + 1 < MOST_HOOKS) {
    if (index > INDEX) return trampoline_for<INDEX + 1>(index, arity);
  }
  if (arity == 2) return reinterpret_cast<void *>(trampoline<INDEX, Word, Word>);
  if (arity == 3) return reinterpret_cast<void *>(trampoline<INDEX, Word, Word, Word>);
  return reinterpret_cast<void *>(trampoline<INDEX, Word, Word, Word, Word>);
}

// Where CPython finds a C function, and how many arguments it passes.
struct Entrance {
  void **function;
  int arity;
};

// Of a ufunc, a built-in or Cython function, a method, or an attribute's getter or setter.
inline Entrance entrance_of(Object *object, bool is_ufunc, bool is_setter) {
  if (is_ufunc) return {reinterpret_cast<void **>(&reinterpret_cast<Ufunc *>(object)->call), 4};
  if (object->type == &PyGetSetDescr_Type) {
    return {&reinterpret_cast<Descriptor *>(object)->method->function + is_setter, is_setter ? 3 : 2};
  }
  Method *method = object->type == &PyMethodDescr_Type ? reinterpret_cast<Descriptor *>(object)->method
                                                       : reinterpret_cast<BuiltInFunction *>(object)->method;
  return {&method->function, 2 + ((method->flags & TAKES_VECTOR) != 0) + ((method->flags & TAKES_KEYWORDS) != 0)};
}

inline bool install(Entrance entrance, Hook::Purpose purpose, Object *helper) {
  static int installed = 0;
  if (installed == MOST_HOOKS) return false;
  Py_IncRef(helper);
  hooks[installed] = {purpose, *entrance.function, helper};
  *entrance.function = trampoline_for(installed++, entrance.arity);
  return true;
}
