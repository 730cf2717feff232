/* Benchmarks in C and C++. Settings follow a benchmark's name:
 *
 *   PYBENCH_SCORED(bench_tour, n_seeds = 50) { return -tour_length(seed); }
 *
 *   PYBENCH_METRICS(bench_fit) {
 *     pybench_step(10);
 *     pybench_metric("min:loss", loss(seed));
 *   }
 *
 *   PYBENCH_TIMED(bench_sum, sweep(n, 100, 1000)) {
 *     int n = (int)pybench_number();
 *     PYBENCH_MEASURE { PYBENCH_KEEP(sum(data, n)); }
 *   }
 */
#ifndef PYBENCH_H
#define PYBENCH_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In PYBENCH_METRICS: begins a step, and adds a metric to the current step. */
void pybench_step(int64_t step);
void pybench_metric(const char *name, double value);

/* In a scored benchmark: what its PYBENCH_INPUT returned. */
void *pybench_input(void);

/* The current value of the sweep, as text and as a number. */
const char *pybench_text(void);
double pybench_number(void);

/* The same for one of several parameters. */
const char *pybench_text_of(const char *parameter);
double pybench_number_of(const char *parameter);

/* In PYBENCH_TIMED, for inputs that each iteration uses up: make pybench_iterations() of them,
 * then call the code on each between pybench_start() and pybench_stop(). */
uint32_t pybench_iterations(void);
void pybench_start(void);
void pybench_stop(void);

/* Only for the macros below. */
typedef struct pybench_benchmark {
  const char *name;
  const char *settings;
  double (*scored)(uint32_t seed);
  void (*metrics)(uint32_t seed);
  void (*timed)(void);
  struct pybench_benchmark *next;
} pybench_benchmark;
void pybench_register(pybench_benchmark *benchmark);
typedef struct pybench_maker {
  const char *name;
  void *(*make)(void);
  struct pybench_maker *next;
} pybench_maker;
void pybench_register_maker(pybench_maker *maker);
void pybench_stop_with(uint32_t iterations_left);

#ifdef __cplusplus
}
#endif

#define PYBENCH_TEXT_(...) #__VA_ARGS__
#define PYBENCH_DEFINE_(name, signature, scored, metrics, timed, ...)                              \
  static signature;                                                                                \
  __attribute__((constructor)) static void pybench_register_##name(void) {                         \
    static pybench_benchmark benchmark = {#name, PYBENCH_TEXT_(__VA_ARGS__), scored, metrics,      \
                                          timed, 0};                                               \
    pybench_register(&benchmark);                                                                  \
  }                                                                                                \
  static signature

/* The body has `uint32_t seed`, and returns a double. */
#define PYBENCH_SCORED(name, ...)                                                                  \
  PYBENCH_DEFINE_(name, double name(uint32_t seed), name, 0, 0, __VA_ARGS__)

/* The body has `uint32_t seed`, and calls pybench_metric. */
#define PYBENCH_METRICS(name, ...)                                                                 \
  PYBENCH_DEFINE_(name, void name(uint32_t seed), 0, name, 0, __VA_ARGS__)

/* The body returns a pointer to the input of the scored benchmark `name`. It runs once for all seeds, and each
 * seed gets a copy of the memory. */
#define PYBENCH_INPUT(name)                                                                        \
  static void *pybench_input_##name(void);                                                         \
  __attribute__((constructor)) static void pybench_register_input_##name(void) {                   \
    static pybench_maker maker = {#name, pybench_input_##name, 0};                                 \
    pybench_register_maker(&maker);                                                                \
  }                                                                                                \
  static void *pybench_input_##name(void)

/* The body sets up, has one PYBENCH_MEASURE, and cleans up. */
#define PYBENCH_TIMED(name, ...) PYBENCH_DEFINE_(name, void name(void), 0, 0, name, __VA_ARGS__)

/* Repeats the next statement inside the measured region. */
#define PYBENCH_MEASURE                                                                            \
  for (uint32_t pybench_left_ = pybench_iterations(), pybench_on_ = (pybench_start(), 1);          \
       pybench_on_; pybench_on_ = (pybench_stop_with(pybench_left_), 0))                           \
    for (; pybench_left_ > 0; pybench_left_--)

/* Makes the optimiser compute a value, and assume that all memory may have changed. */
#define PYBENCH_KEEP(...)                                                                          \
  do {                                                                                             \
    __typeof__(__VA_ARGS__) pybench_kept_ = (__VA_ARGS__);                                         \
    __asm__ volatile("" : : "r"(&pybench_kept_) : "memory");                                       \
  } while (0)

#endif
