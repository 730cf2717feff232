/* LZ4 and xxHash, whose sources the benchmark puts beside this file. */
#include <pybench.h>

#include "lz4.h"
#include "xxhash.h"

enum { ITEMS = 100, BLOCK = 4096 };

static char text[2 * BLOCK], packed[2 * BLOCK];

static void fill(void) {
  static const char *words[] = {"the ", "quick ", "brown ", "fox ", "jumps ", "over ", "lazy ", "dog. "};
  uint32_t state = 1;
  for (int at = 0; at < 2 * BLOCK;) {
    state = state * 1664525 + 1013904223;
    for (const char *letter = words[state >> 29]; *letter && at < 2 * BLOCK; letter++) text[at++] = *letter;
  }
}

PYBENCH_TIMED(bench_lz4) {
  fill();
  PYBENCH_MEASURE {
    for (int item = 0; item < ITEMS; item++) PYBENCH_KEEP(LZ4_compress_default(text, packed, BLOCK, sizeof packed));
  }
}

PYBENCH_TIMED(bench_xxhash) {
  fill();
  PYBENCH_MEASURE {
    for (int item = 0; item < ITEMS; item++) PYBENCH_KEEP(XXH64(text, BLOCK, item));
  }
}
