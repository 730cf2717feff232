/* Comes before each C++ source. Zig builds libc++ for the sandbox without file streams and mutexes, though the C
 * library has all that they need. */
#undef _LIBCPP_HAS_FILESYSTEM
#define _LIBCPP_HAS_FILESYSTEM 1
#undef _LIBCPP_HAS_THREADS
#define _LIBCPP_HAS_THREADS 1
#undef _LIBCPP_HAS_THREAD_API_PTHREAD
#define _LIBCPP_HAS_THREAD_API_PTHREAD 1

/* Each source then has its own copy of the streams' templates, which the library lacks. */
#include <__config>
#undef _LIBCPP_AVAILABILITY_HAS_ADDITIONAL_IOSTREAM_EXPLICIT_INSTANTIATIONS_1
#define _LIBCPP_AVAILABILITY_HAS_ADDITIONAL_IOSTREAM_EXPLICIT_INSTANTIATIONS_1 0
