/* What Zig's libc++ for the sandbox lacks: exceptions and mutexes. Nothing can unwind there, so a throw ends the
 * benchmark. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The Itanium ABI's layouts. Only a class with one base has `base`. */
typedef struct type_info {
  const struct type_info *const *virtuals;
  const char *name;
  const struct type_info *base;
} type_info;
typedef struct { void *destructors[2]; const char *(*what)(const void *); } exception_virtuals;

static int is_standard_exception(const type_info *type) {
  /* The type of a type_info stands just before its virtual functions. */
  while (strcmp(type->name, "St9exception") != 0) {
    if (!strstr(type->virtuals[-1]->name, "__si_class_type_info")) return 0;
    type = type->base;
  }
  return 1;
}

void *pybench_allocate_exception(size_t size) __asm__("__cxa_allocate_exception");
void *pybench_allocate_exception(size_t size) { return malloc(size); }

void pybench_throw(void *, const type_info *, void *) __asm__("__cxa_throw");
void pybench_throw(void *exception, const type_info *type, void *destructor) {
  const char *what = is_standard_exception(type) ? (*(exception_virtuals **)exception)->what(exception) : "";
  (void)fprintf(stderr, "it threw a C++ exception, which cannot be caught in the sandbox: %s %s\n", type->name, what);
  abort();
}

/* These follow a throw, which never returns. */
#define UNREACHABLE(name, result, ...)                                                             \
  __attribute__((weak)) result pybench_##name(__VA_ARGS__) __asm__("__cxa_" #name);                \
  __attribute__((weak)) result pybench_##name(__VA_ARGS__) { abort(); }
UNREACHABLE(free_exception, void, void *exception)
UNREACHABLE(begin_catch, void *, void *exception)
UNREACHABLE(end_catch, void, void)
UNREACHABLE(rethrow, void, void)
UNREACHABLE(init_primary_exception, void *, void *exception, void *type, void *destructor)

/* With one thread, a mutex is always free. Constructors and destructors return their object. */
#define MUTEX(name, symbol, result, ...)                                                           \
  result pybench_##name(void *mutex) __asm__("_ZNSt3__1" symbol "Ev");                             \
  result pybench_##name(void *mutex) { __VA_ARGS__; }
MUTEX(lock, "5mutex4lock", void, (void)mutex)
MUTEX(unlock, "5mutex6unlock", void, (void)mutex)
MUTEX(try_lock, "5mutex8try_lock", int, return mutex != NULL)
MUTEX(destroy, "5mutexD1", void *, return mutex)
MUTEX(lock_again, "15recursive_mutex4lock", void, (void)mutex)
MUTEX(unlock_again, "15recursive_mutex6unlock", void, (void)mutex)
MUTEX(try_lock_again, "15recursive_mutex8try_lock", int, return mutex != NULL)
MUTEX(make_recursive, "15recursive_mutexC1", void *, return mutex)
MUTEX(destroy_recursive, "15recursive_mutexD1", void *, return mutex)
