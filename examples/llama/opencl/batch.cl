// What a prompt's products and attention on a CPU share. A work-item takes many tokens, so that it
// unpacks each weight, key and value only once. Then the kernel takes each token's results.

#define DEPTH 64 // The columns that are unpacked at a time.
#ifdef WITH_AVX512
#define TOGETHER 8 // The tokens whose sums of floats are in registers. Half as many take bytes.
#else
#define TOGETHER 2
#endif

typedef struct {
  float16 sums[PRODUCT_TOKENS][2];
} products;

typedef struct {
  float16 sums[HEAD / 16][16];
} attention;

INLINE void transpose(float16 *square) {
#pragma unroll
  for (uint round = 0; round < 4; round++) {
    float16 dealt[16];
#pragma unroll
    for (uint i = 0; i < 8; i++) {
      dealt[i] = (float16)(square[2 * i].even, square[2 * i + 1].even);
      dealt[8 + i] = (float16)(square[2 * i].odd, square[2 * i + 1].odd);
    }
#pragma unroll
    for (uint i = 0; i < 16; i++)
      square[i] = dealt[i];
  }
}
