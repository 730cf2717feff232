// The module _pybench_numpy, with which pybench_numpy.py mends NumPy once, while the interpreter is built.

#include "hooks.hpp"
#include "loops.hpp"
#include "sorting.hpp"

namespace {

Object *start(Object *, Object *arguments) {
  Object *array_api = nullptr, *ufunc_api = nullptr;
  if (!PyArg_ParseTuple(arguments, "OO", &array_api, &ufunc_api)) return nullptr;
  numpy.array_api = static_cast<void **>(PyCapsule_GetPointer(array_api, nullptr));
  numpy.ufunc_api = static_cast<void **>(PyCapsule_GetPointer(ufunc_api, nullptr));
  numpy.functions(FLOAT32)->dot = dot_function<float>;
  numpy.functions(FLOAT64)->dot = dot_function<double>;
  return &_Py_NoneStruct;
}

Object *mend_ufunc(Object *, Object *object) {
  auto *ufunc = reinterpret_cast<Ufunc *>(object);
  speed_up_floats<float>(ufunc);
  speed_up_floats<double>(ufunc);
  speed_up_integers<int>(ufunc);
  speed_up_integers<long long>(ufunc);
  hide_narrow_loops(ufunc);
  return &_Py_NoneStruct;
}

Object *mend_cast_between(Object *, Object *arguments) {
  BoundArrayMethod *cast = nullptr;
  int from = 0, to = 0;
  if (!PyArg_ParseTuple(arguments, "Oii", &cast, &from, &to)) return nullptr;
  mend_cast(cast->method, from, to);
  return &_Py_NoneStruct;
}

Object *hook(Object *, Object *arguments) {
  Object *function = nullptr, *helper = nullptr;
  int purpose = 0, is_ufunc = 0, is_setter = 0;
  if (!PyArg_ParseTuple(arguments, "OiOpp", &function, &purpose, &helper, &is_ufunc, &is_setter)) return nullptr;
  if (install(entrance_of(function, is_ufunc, is_setter), static_cast<Hook::Purpose>(purpose), helper)) {
    return &_Py_NoneStruct;
  }
  PyErr_SetString(PyExc_ValueError, "there is no hook left");
  return nullptr;
}

Method methods[] = {
    {"start", reinterpret_cast<void *>(start), TAKES_TUPLE, nullptr},
    {"mend_ufunc", reinterpret_cast<void *>(mend_ufunc), TAKES_ONE, nullptr},
    {"mend_cast", reinterpret_cast<void *>(mend_cast_between), TAKES_TUPLE, nullptr},
    {"hook", reinterpret_cast<void *>(hook), TAKES_TUPLE, nullptr},
    {},
};

constexpr long IMMORTAL = 7L << 28;
constexpr int API_VERSION = 1013;
ModuleDefinition definition = {{IMMORTAL, nullptr}, {}, "_pybench_numpy", nullptr, -1, methods, {}};

} // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] Object *PyInit__pybench_numpy() { return PyModule_Create2(&definition, API_VERSION); }
