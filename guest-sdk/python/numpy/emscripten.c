/* What NumPy's modules expect of Emscripten, and WASI lacks or has in another form.
 * An import of NAME is sent to emscripten_NAME wherever this file has one. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define EXPORT __attribute__((visibility("default")))

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses) */

/* Seven modules define NumPy's floating-point flags. linalg sets them and the core reads them, so all share these. */
EXPORT int emscripten_npy__wasm_fenv_flags;

/* Arithmetic on 128-bit floats. Each body becomes a call of the compiler's own routine, which is hidden. */
typedef long double quad;
#define OPERATION(name, sign) EXPORT quad emscripten___##name(quad left, quad right) { return left sign right; }
#define CONVERSION(name, from, to) EXPORT to emscripten___##name(from value) { return (to)value; }
#define COMPARISON(name)                                                                           \
  int __##name(quad, quad);                                                                        \
  EXPORT int emscripten___##name(quad left, quad right) { return __##name(left, right); }
OPERATION(addtf3, +)
OPERATION(subtf3, -)
OPERATION(multf3, *)
OPERATION(divtf3, /)
CONVERSION(extendsftf2, float, quad)
CONVERSION(extenddftf2, double, quad)
CONVERSION(trunctfsf2, quad, float)
CONVERSION(trunctfdf2, quad, double)
CONVERSION(fixtfsi, quad, int32_t)
CONVERSION(fixtfdi, quad, int64_t)
CONVERSION(fixunstfsi, quad, uint32_t)
CONVERSION(fixunstfdi, quad, uint64_t)
CONVERSION(floatsitf, int32_t, quad)
CONVERSION(floatditf, int64_t, quad)
CONVERSION(floatunsitf, uint32_t, quad)
CONVERSION(floatunditf, uint64_t, quad)
COMPARISON(eqtf2)
COMPARISON(netf2)
COMPARISON(lttf2)
COMPARISON(letf2)
COMPARISON(gttf2)
COMPARISON(getf2)
COMPARISON(unordtf2)
EXPORT int emscripten___signbitl(quad value) { return __builtin_signbit(value); }
/* The five numbers are musl's for NaN, infinite, normal, subnormal and zero. */
EXPORT int emscripten___fpclassifyl(quad value) { return __builtin_fpclassify(0, 1, 4, 3, 2, value); }

/* The product of two 128-bit integers, each in two halves. PCG64 needs one for every draw. */
EXPORT void emscripten___multi3(uint64_t product[2], uint64_t a, uint64_t a_high, uint64_t b, uint64_t b_high) {
  const uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
  const uint64_t first = a1 * b0 + (a0 * b0 >> 32), second = a0 * b1 + (uint32_t)first;
  product[0] = a * b;
  product[1] = a1 * b1 + (first >> 32) + (second >> 32) + a * b_high + a_high * b;
}

/* WASI's has 64 bits. It only seeds the pivots of a sort. */
EXPORT int32_t emscripten_clock(void) { return 0; }

EXPORT int emscripten_fiprintf(FILE *file, const char *format, va_list values) { return vfprintf(file, format, values); }

/* WASI's `struct tm` has one more field at its end. */
EXPORT void *emscripten_localtime_r(const time_t *moment, void *parts) {
  struct tm longer;
  return localtime_r(moment, &longer) ? memcpy(parts, &longer, sizeof(longer) - sizeof(int)) : NULL;
}

/* To read or write a Python file, NumPy opens what `os.dup` gives, which WASI lacks.
 * It gets the descriptor itself, with a mark that keeps it from being closed. */
enum { LENT = 1 << 30 };
static FILE *lent_file;
void *PyObject_CallMethod(void *object, const char *name, const char *format, va_list values);
void *PyLong_FromLong(long value);

EXPORT void *emscripten_PyObject_CallMethod(void *object, const char *name, const char *format, va_list values) {
  if (strcmp(name, "dup") == 0) return PyLong_FromLong(va_arg(values, int) | LENT);
  return PyObject_CallMethod(object, name, format, values);
}

EXPORT FILE *emscripten_fdopen(int descriptor, const char *mode) {
  FILE *file = fdopen(descriptor & ~LENT, mode);
  if (descriptor & LENT) lent_file = file;
  return file;
}

EXPORT int emscripten_fclose(FILE *file) { return file == lent_file ? fflush(file) : fclose(file); }

/* The modules have lost their handlers of C++ exceptions, so a throw ends the run. */
struct type_info {
  void *methods;
  const char *name;
};

EXPORT void emscripten___cxa_throw(void *exception, const struct type_info *type, void *destructor) {
  (void)fprintf(stderr, "NumPy threw the C++ exception %s, which the sandbox cannot catch\n", type->name);
  abort();
}

EXPORT int emscripten___wasm_lpad_context[3];
EXPORT void *emscripten___cxa_allocate_exception(size_t size) { return malloc(size); }
EXPORT void emscripten___cxa_free_exception(void *exception) { free(exception); }
EXPORT void *emscripten___cxa_begin_catch(void *exception) { abort(); }
EXPORT void emscripten___cxa_end_catch(void) { abort(); }
EXPORT int emscripten__Unwind_CallPersonality(void *exception) { abort(); }

/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */
