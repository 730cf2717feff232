// What the extension needs of CPython 3.14 and NumPy 2.6.0 on wasm32. Both are pinned, and neither's headers are at hand.
#pragma once

struct Object {
  long references;
  Object *type;
};

// The start of a PyMethodDef or a PyGetSetDef.
struct Method {
  const char *name;
  void *function;
  int flags;
  const char *doc;
};
enum MethodFlags { TAKES_TUPLE = 1, TAKES_KEYWORDS = 2, TAKES_ONE = 8, TAKES_VECTOR = 0x80 };

struct BuiltInFunction {
  Object head;
  Method *method;
};

struct Descriptor {
  Object head;
  Object *owner, *name, *qualified_name;
  Method *method;
};

struct ModuleDefinition {
  Object head;
  void *base[3];
  const char *name, *doc;
  long state_size;
  Method *methods;
  void *slots[4];
};

enum TypeNumber { INT32 = 5, C_LONG = 7, C_UNSIGNED_LONG = 8, INT64 = 9, UINT64 = 10, FLOAT32 = 11, FLOAT64 = 12 };

struct DataType {
  Object head;
  Object *scalar_type;
  char kind, letter, byte_order, unused;
  int number;
};

struct Array {
  Object head;
  char *data;
  int dimensions;
  long *shape, *steps;
  Object *base;
  DataType *type;
};

struct CastContext {
  void *before[4];
  unsigned long long flags;
};
// `casting="same_value"`.
constexpr int CHECKS_VALUES = 1;

using Loop = void(char **operands, const long *lengths, const long *steps, void *data);
using CastLoop = int(CastContext *context, char *const *operands, const long *lengths, const long *steps, void *data);
using DotFunction = void(char *left, long left_step, char *right, long right_step, char *out, long length, void *array);
using VectorCall = Object *(Object *callee, Object *const *arguments, long count, Object *keywords);

struct Ufunc {
  Object head;
  int inputs, outputs, operands, identity;
  Loop **loops;
  void **data;
  int signature_count, flags;
  const char *name;
  char *signatures;
  void *between[12];
  VectorCall *call;
};

// Private to NumPy.
struct ArrayMethod {
  Object head;
  const char *name;
  int inputs, outputs, casting;
  void *between[6];
  CastLoop *strided, *contiguous, *unaligned, *unaligned_contiguous;
};
constexpr int SAFE_CASTING = 2;

struct BoundArrayMethod {
  Object head;
  Object **types;
  ArrayMethod *method;
};

struct ArrayFunctions {
  void *before[27];
  DotFunction *dot;
};

// Places in the two tables of NumPy's C interface.
enum ArrayApi { ARRAY_TYPE = 2, TYPE_OF_NUMBER = 45, ARRAY_FUNCTIONS = 365 };
enum UfuncApi { REPLACE_LOOP = 30 };

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
extern Object _Py_NoneStruct, PyCFunction_Type, PyMethodDescr_Type, PyGetSetDescr_Type, PyTuple_Type;
extern Object *PyExc_OverflowError, *PyExc_ValueError;
int PyArg_ParseTuple(Object *tuple, const char *format, ...);
void *PyCapsule_GetPointer(Object *capsule, const char *name);
void PyErr_SetString(Object *type, const char *message);
int PyGILState_Ensure();
void PyGILState_Release(int state);
Object *PyModule_Create2(ModuleDefinition *definition, int version);
Object *PyObject_CallFunctionObjArgs(Object *callee, ...);
Object *PyObject_CallMethod(Object *object, const char *name, const char *format, ...);
Object *PyLong_FromLong(long value);
Object *PyTuple_GetItem(Object *tuple, long index);
Object *PyTuple_New(long length);
int PyTuple_SetItem(Object *tuple, long index, Object *item);
long PyTuple_Size(Object *tuple);
int PyType_IsSubtype(Object *type, Object *base);
void Py_DecRef(Object *object);
void Py_IncRef(Object *object);
}
// NOLINTEND(bugprone-reserved-identifier)

// Filled in by the module's `start`.
inline struct NumPy {
  void **array_api, **ufunc_api;

  [[nodiscard]] Object *array_type() const { return static_cast<Object *>(array_api[ARRAY_TYPE]); }

  // These types are never freed.
  [[nodiscard]] DataType *type(int number) const {
    return reinterpret_cast<DataType *(*)(int)>(array_api[TYPE_OF_NUMBER])(number);
  }

  [[nodiscard]] ArrayFunctions *functions(int number) const {
    return reinterpret_cast<ArrayFunctions *(*)(DataType *)>(array_api[ARRAY_FUNCTIONS])(type(number));
  }

  void replace_loop(Ufunc *ufunc, Loop *loop, const int *signature, Loop **replaced) const {
    reinterpret_cast<int (*)(Ufunc *, Loop *, const int *, Loop **)>(ufunc_api[REPLACE_LOOP])(ufunc, loop, signature, replaced);
  }
} numpy;

template <typename T> constexpr int NUMBER_OF = -1;
template <> inline constexpr int NUMBER_OF<bool> = 0;
template <> inline constexpr int NUMBER_OF<int> = INT32;
template <> inline constexpr int NUMBER_OF<long long> = INT64;
template <> inline constexpr int NUMBER_OF<float> = FLOAT32;
template <> inline constexpr int NUMBER_OF<double> = FLOAT64;
