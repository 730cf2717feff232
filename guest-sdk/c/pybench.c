/* The suite interface for C, linked into every C and C++ benchmark.
 * The structs are the canonical ABI's layout of the types in suite.wit. An instance is short-lived
 * or calls only `run`, so results are never freed. */
#include "pybench.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT(name) __attribute__((export_name("pybench:suite/benchmarks@1.0.0#" name)))
#define SET_UP(name) __attribute__((export_name("pybench:suite/set-up@1.0.0#" name)))
#define IMPORT(name) __attribute__((import_module("pybench:suite/region@1.0.0"), import_name(name)))

#define SWEEP "pybench.sweep"
#define SWEEP_VALUE "pybench.sweep-value"

typedef struct { const char *bytes; size_t length; } string;
typedef struct { void *items; size_t length; } list;
typedef struct { string name, value; } setting;
typedef struct { uint8_t tag; union { double number; int64_t integer; }; } value;
typedef struct { string name; value value; } metric;
typedef struct { uint8_t tag; union { value single; list many; }; } scores;
typedef struct {
  string name;
  uint8_t is_timed;
  list settings;
  bool has_own_keywords;
  struct { uint8_t is_some; string parameter; list values; } sweep;
} declaration;

enum { NUMBER, INTEGER };
enum { SINGLE, METRICS, STEPS };

static pybench_benchmark *benchmarks;
static pybench_maker *makers;
static const pybench_benchmark *selected;
static list steps, loose_metrics;
/* The `setting`s of the swept parameters, whose texts end in a zero. */
static list point_values;
static uint32_t iterations;

static void *checked(void *memory) {
  if (!memory) abort();
  return memory;
}

__attribute__((export_name("cabi_realloc"))) void *
pybench_realloc(void *old, size_t old_size, size_t alignment, size_t size) {
  (void)old_size;
  return size ? checked(realloc(old, size)) : (void *)alignment;
}

/* Returns room for one more item. The capacity is the length rounded up to a power of two. */
static void *append(list *to, size_t size) {
  if ((to->length & (to->length - 1)) == 0) {
    to->items = checked(realloc(to->items, (to->length ? 2 * to->length : 1) * size));
  }
  return memset((char *)to->items + size * to->length++, 0, size);
}

static string whole(const char *text) { return (string){text, strlen(text)}; }

/* Takes the text up to the next of `ends` that is outside quotes and brackets, without its own quotes. */
static string take(const char **cursor, const char *ends) {
  const char *start = *cursor, *at = start;
  int depth = 0;
  for (bool quoted = false; *at && (quoted || depth > 0 || !strchr(ends, *at)); at++) {
    if (*at == '"') quoted = !quoted;
    if (!quoted) depth += (*at == '(') - (*at == ')');
  }
  *cursor = at;
  while (start < at && isspace((unsigned char)*start)) start++;
  while (start < at && isspace((unsigned char)at[-1])) at--;
  bool is_quoted = at - start >= 2 && *start == '"' && at[-1] == '"';
  return (string){start + is_quoted, (size_t)(at - start) - 2 * (size_t)is_quoted};
}

static const pybench_maker *maker_of(const pybench_benchmark *benchmark) {
  const pybench_maker *maker = makers;
  while (maker && strcmp(maker->name, benchmark->name) != 0) maker = maker->next;
  return maker;
}

static void add_setting(list *settings, string name, string text) {
  *(setting *)append(settings, sizeof(setting)) = (setting){name, text};
}

static bool is_text(string text, const char *other) {
  return text.length == strlen(other) && !memcmp(text.bytes, other, text.length);
}

/* Reads `name = value, sweep(parameter, value, ...)`. The runner checks what it says. */
static declaration describe(const pybench_benchmark *benchmark) {
  declaration result = {.name = whole(benchmark->name), .is_timed = benchmark->timed != NULL};
  for (const char *at = benchmark->settings; *at; at += *at != '\0') {
    string name = take(&at, "=(,");
    if (*at == '(' && is_text(name, "sweep")) {
      at++;
      add_setting(&result.settings, whole(SWEEP), take(&at, ",)"));
      while (*at == ',') {
        at++;
        add_setting(&result.settings, whole(SWEEP_VALUE), take(&at, ",)"));
      }
      take(&at, ",");
    } else {
      at += *at == '=';
      add_setting(&result.settings, name, take(&at, ","));
    }
  }
  if (maker_of(benchmark)) {
    const setting refusal = {whole("pybench.error"), whole("PYBENCH_INPUT is for scored benchmarks, and this one is timed")};
    *(setting *)append(&result.settings, sizeof(setting)) = benchmark->timed ? refusal : (setting){whole("pybench.input"), whole("")};
  }
  return result;
}

/* The last parameter changes fastest. */
static void select_point(list settings, uint32_t point) {
  const setting *all = settings.items;
  uint32_t count = 0;
  for (size_t position = settings.length; position-- > 0;) {
    count += is_text(all[position].name, SWEEP_VALUE);
    if (!is_text(all[position].name, SWEEP) || !count) continue;
    string text = all[position + 1 + point % count].value;
    add_setting(&point_values, all[position].value, whole(checked(strndup(text.bytes, text.length))));
    point /= count;
    count = 0;
  }
}

/* Finds a benchmark, and readies its sweep's values. An instance only ever runs one. */
static const pybench_benchmark *select_benchmark(char *name, size_t length, uint32_t point) {
  for (const pybench_benchmark *each = benchmarks; each && !selected; each = each->next) {
    if (strlen(each->name) != length || memcmp(each->name, name, length) != 0) continue;
    list settings = describe(each).settings;
    select_point(settings, point);
    free(settings.items);
    selected = each;
    /* Output must not be lost in a buffer when the benchmark crashes or hangs. */
    setvbuf(stdout, NULL, _IONBF, 0);
  }
  free(name);
  return checked((void *)selected);
}

void pybench_register(pybench_benchmark *benchmark) {
  benchmark->next = benchmarks;
  benchmarks = benchmark;
}

void pybench_register_maker(pybench_maker *maker) {
  maker->next = makers;
  makers = maker;
}

void *pybench_input(void) {
  static bool is_made;
  static void *input;
  if (!is_made) {
    const pybench_maker *maker = maker_of(selected);
    if (!maker) {
      (void)fprintf(stderr, "pybench_input: there is no PYBENCH_INPUT(%s)\n", selected->name);
      abort();
    }
    input = maker->make();
    is_made = true;
  }
  return input;
}

static void add(const char *name, value number) {
  list *metrics = steps.length ? (list *)steps.items + steps.length - 1 : &loose_metrics;
  *(metric *)append(metrics, sizeof(metric)) = (metric){whole(checked(strdup(name))), number};
}

void pybench_metric(const char *name, double number) { add(name, (value){.tag = NUMBER, .number = number}); }

void pybench_step(int64_t step) {
  /* Metrics before the first step make an item without one, which the runner refuses. */
  if (!steps.length && loose_metrics.length) *(list *)append(&steps, sizeof(list)) = loose_metrics;
  append(&steps, sizeof(list));
  add("step", (value){.tag = INTEGER, .integer = step});
}

const char *pybench_text_of(const char *parameter) {
  const setting *values = point_values.items;
  for (size_t position = 0; position < point_values.length; position++) {
    if (is_text(values[position].name, parameter)) return values[position].value.bytes;
  }
  (void)fprintf(stderr, "pybench_text_of: there is no sweep over `%s`\n", parameter);
  abort();
}

const char *pybench_text(void) {
  if (point_values.length > 1) {
    (void)fputs("with several parameters, use pybench_text_of or pybench_number_of\n", stderr);
    abort();
  }
  return point_values.length ? ((setting *)point_values.items)->value.bytes : "";
}

static double plain_number(const char *text) {
  char *end;
  double number = strtod(text, &end);
  if (end == text || *end) {
    (void)fprintf(stderr, "pybench_number: the sweep's value `%s` is not a plain number\n", text);
    abort();
  }
  return number;
}

double pybench_number(void) { return plain_number(pybench_text()); }
double pybench_number_of(const char *parameter) { return plain_number(pybench_text_of(parameter)); }

uint32_t pybench_iterations(void) { return iterations; }

IMPORT("start") void pybench_import_start(void);
IMPORT("stop") void pybench_import_stop(void);
void pybench_start(void) { pybench_import_start(); }
void pybench_stop(void) { pybench_import_stop(); }

void pybench_stop_with(uint32_t iterations_left) {
  pybench_import_stop();
  if (iterations_left) {
    (void)fputs("a `break` has left PYBENCH_MEASURE, which is a loop: use `continue`\n", stderr);
    abort();
  }
}

EXPORT("declare") void *pybench_export_declare(void) {
  static struct { uint8_t is_error; list declarations; } result;
  for (const pybench_benchmark *each = benchmarks; each; each = each->next) {
    *(declaration *)append(&result.declarations, sizeof(declaration)) = describe(each);
  }
  return &result;
}

/* Ok, and no generator that the runner does not see. */
static struct { uint8_t is_error; struct { uint8_t is_some; string name; } generator; } shareable;

SET_UP("load") void *pybench_export_load(void) { return &shareable; }

SET_UP("make-input") void *pybench_export_make_input(char *name, size_t length, uint32_t point) {
  select_benchmark(name, length, point);
  pybench_input();
  return &shareable;
}

EXPORT("score") void *pybench_export_score(char *name, size_t length, uint32_t point, uint32_t seed) {
  static struct { uint8_t is_error; scores scores; } result;
  const pybench_benchmark *benchmark = select_benchmark(name, length, point);
  if (maker_of(benchmark)) pybench_input();
  if (benchmark->scored) {
    result.scores = (scores){.tag = SINGLE, .single = {.tag = NUMBER, .number = benchmark->scored(seed)}};
    if (steps.length || loose_metrics.length) {
      (void)fputs("pybench_metric and pybench_step belong in PYBENCH_METRICS\n", stderr);
      abort();
    }
  } else {
    benchmark->metrics(seed);
    result.scores = (scores){.tag = steps.length ? STEPS : METRICS, .many = steps.length ? steps : loose_metrics};
  }
  return &result;
}

EXPORT("run") void *pybench_export_run(char *name, size_t length, uint32_t point, uint32_t count) {
  static struct { uint8_t is_error; string error; } result;
  iterations = count;
  select_benchmark(name, length, point)->timed();
  return &result;
}
