// A work-group takes one token, so its products and its attention go straight to `scratch`.

typedef int products, attention;

INLINE void multiply_tokens(uint type, global const uint4 *matrix, uint first_row,
                            packed_vector input, uint width, uint count, products *all,
                            local float *scratch, uint place) {
  multiply(type, matrix, first_row, input, width, scratch + place);
}

INLINE void take_products(const products *all, uint index, local float *partial) {}

INLINE void attend_tokens(global const float *query, global const half *keys,
                          global const half *values, uint position, uint count, attention *all,
                          local float *scratch) {
  attend_head(query, keys, values, position + 1, scratch);
}

INLINE void take_attention(const attention *all, uint index, local float *scratch) {}
