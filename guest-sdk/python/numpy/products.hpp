// Matrix products. The wheel has no BLAS, and multiplies in three plain loops.
#pragma once

#include "vectors.hpp"

template <typename T> struct Matrix {
  char *start;
  long rows, columns;
  // In bytes.
  long row_step, column_step;

  [[nodiscard]] Strided<T> row(long index) const { return {start + index * row_step, column_step}; }
  [[nodiscard]] Matrix transposed() const { return {start, columns, rows, column_step, row_step}; }

  // As much of that size as there is.
  [[nodiscard]] Matrix block(long top, long left, long height, long width) const {
    return {start + top * row_step + left * column_step, height < rows - top ? height : rows - top,
            width < columns - left ? width : columns - left, row_step, column_step};
  }
};

// A tile's sums and one step's operands fill the 16 vector registers of x86-64.
constexpr long TILE_ROWS = 4;
constexpr long TILE_VECTORS = 2;
template <typename T> constexpr long TILE_COLUMNS = TILE_VECTORS * LANES<T>;
// Packed, a tile's rows stay in the first cache, and a block of columns in the second.
constexpr long BLOCK_DEPTH = 256;
template <typename T> constexpr long BLOCK_COLUMNS = 128 * LANES<T>;
// With fewer multiplications, packing costs more than it gains.
constexpr long FEWEST_TO_PACK = 256;

template <typename T> T dot(Strided<T> left, Strided<T> right, long length) {
  constexpr long CHAINS = 4;
  T sum = 0;
  long done = 0;
  if (left.is_contiguous() && right.is_contiguous() && length >= CHAINS * LANES<T>) {
    Vector<T> sums[CHAINS] = {};
    for (const T *a = &left[0], *b = &right[0]; done + CHAINS * LANES<T> <= length; done += CHAINS * LANES<T>) {
      for (long chain = 0; chain < CHAINS; chain++) {
        sums[chain] += load(a + done + chain * LANES<T>) * load(b + done + chain * LANES<T>);
      }
    }
    const Vector<T> lanes = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (long lane = 0; lane < LANES<T>; lane++) sum += lanes[lane];
  }
  for (; done < length; done++) sum += left[done] * right[done];
  return sum;
}

// Copies the columns of a tile row by row, and fills them up with zeros.
template <typename T> void pack_columns(Matrix<T> panel, T *packed) {
  const bool is_whole = panel.columns == TILE_COLUMNS<T>;
  for (long row = 0; row < panel.rows; row++, packed += TILE_COLUMNS<T>) {
    const Strided<T> values = panel.row(row);
    if (is_whole && values.is_contiguous()) {
      __builtin_memcpy(packed, &values[0], sizeof(T[TILE_COLUMNS<T>]));
    } else if (is_whole) {
      for (long column = 0; column < TILE_COLUMNS<T>; column++) packed[column] = values[column];
    } else {
      for (long column = 0; column < TILE_COLUMNS<T>; column++) {
        packed[column] = column < panel.columns ? values[column] : 0;
      }
    }
  }
}

// Copies the rows of a tile column by column, each element as a vector: the innermost loop then only loads.
template <typename T> void pack_rows(Matrix<T> panel, T *packed) {
  for (long row = 0; row < TILE_ROWS; row++) {
    // The sums of a missing row are thrown away, so any other will do.
    const Strided<T> values = panel.row(row < panel.rows ? row : 0);
    for (long column = 0; column < panel.columns; column++) {
      store(packed + (column * TILE_ROWS + row) * LANES<T>, splat(values[column]));
    }
  }
}

// Adds to a whole tile, or with `is_first` overwrites it. Each element is summed in the order of the wheel's loop.
template <typename T>
[[gnu::noinline]] void multiply_tile(const T *left, const T *right, long depth, char *out, long row_step, bool is_first) {
  const auto place = [&](long row, long vector) { return reinterpret_cast<T *>(out + row * row_step) + vector * LANES<T>; };
  Vector<T> sums[TILE_ROWS][TILE_VECTORS] = {};
  if (!is_first) {
    for (long row = 0; row < TILE_ROWS; row++) {
      for (long vector = 0; vector < TILE_VECTORS; vector++) sums[row][vector] = load(place(row, vector));
    }
  }
#pragma nounroll
  for (const T *end = right + depth * TILE_COLUMNS<T>; right != end; right += TILE_COLUMNS<T>) {
    for (long row = 0; row < TILE_ROWS; row++, left += LANES<T>) {
      for (long vector = 0; vector < TILE_VECTORS; vector++) {
        sums[row][vector] += load(left) * load(right + vector * LANES<T>);
      }
    }
  }
  for (long row = 0; row < TILE_ROWS; row++) {
    for (long vector = 0; vector < TILE_VECTORS; vector++) store(place(row, vector), sums[row][vector]);
  }
}

template <typename T> void multiply_packed(const T *left, const T *right, long depth, Matrix<T> out, bool is_first) {
  if (out.rows == TILE_ROWS && out.columns == TILE_COLUMNS<T> && out.column_step == SIZE<T>) {
    return multiply_tile(left, right, depth, out.start, out.row_step, is_first);
  }
  T tile[TILE_ROWS][TILE_COLUMNS<T>] = {};
  if (!is_first) pack_columns(out, &tile[0][0]);
  multiply_tile(left, right, depth, reinterpret_cast<char *>(tile), sizeof(tile[0]), is_first);
  for (long row = 0; row < out.rows; row++) {
    for (long column = 0; column < out.columns; column++) out.row(row)[column] = tile[row][column];
  }
}

template <typename T> void multiply_blocks(Matrix<T> left, Matrix<T> right, Matrix<T> out) {
  alignas(64) static T packed_left[BLOCK_DEPTH * TILE_ROWS * LANES<T>], packed_right[BLOCK_DEPTH * BLOCK_COLUMNS<T>];
  for (long done = 0; done < right.rows; done += BLOCK_DEPTH) {
    for (long first = 0; first < right.columns; first += BLOCK_COLUMNS<T>) {
      const Matrix<T> block = right.block(done, first, BLOCK_DEPTH, BLOCK_COLUMNS<T>);
      const long depth = block.rows;
      for (long column = 0; column < block.columns; column += TILE_COLUMNS<T>) {
        pack_columns(block.block(0, column, depth, TILE_COLUMNS<T>), packed_right + column * depth);
      }
      for (long row = 0; row < left.rows; row += TILE_ROWS) {
        pack_rows(left.block(row, done, TILE_ROWS, depth), packed_left);
        for (long column = 0; column < block.columns; column += TILE_COLUMNS<T>) {
          const Matrix<T> tile = out.block(row, first + column, TILE_ROWS, TILE_COLUMNS<T>);
          multiply_packed(packed_left, packed_right + column * depth, depth, tile, done == 0);
        }
      }
    }
  }
}

// A vector times a matrix whose rows are contiguous, as is the result.
template <typename T> void combine_rows(Strided<T> weights, Matrix<T> matrix, T *__restrict out) {
  for (long column = 0; column < matrix.columns; column++) out[column] = 0;
  for (long row = 0; row < matrix.rows; row++) {
    const T weight = weights[row], *values = &matrix.row(row)[0];
    for (long column = 0; column < matrix.columns; column++) out[column] += weight * values[column];
  }
}

template <typename T> void multiply(Matrix<T> left, Matrix<T> right, Matrix<T> out) {
  if (out.columns == 1 && out.rows > 1) return multiply(right.transposed(), left.transposed(), out.transposed());
  if (out.rows == 1 && out.columns > 1 && right.column_step == SIZE<T> && out.column_step == SIZE<T>) {
    return combine_rows(left.row(0), right, &out.row(0)[0]);
  }
  if (out.rows > 1 && static_cast<long long>(out.rows) * out.columns * left.columns >= FEWEST_TO_PACK) {
    return multiply_blocks(left, right, out);
  }
  for (long row = 0; row < out.rows; row++) {
    for (long column = 0; column < out.columns; column++) {
      out.row(row)[column] = dot(left.row(row), right.transposed().row(column), left.columns);
    }
  }
}
