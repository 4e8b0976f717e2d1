// The arithmetic of the random graphs, in what C and OpenCL C have in common.
#ifndef YOKE_TESTS_PROPERTY_MIX_H
#define YOKE_TESTS_PROPERTY_MIX_H

#ifdef __OPENCL_VERSION__
#define MIX_GLOBAL global
#else
#define MIX_GLOBAL
#endif

#define MIX_GROUP 16

// How a kernel finds a region's bytes from its pointer.
typedef struct {
  unsigned start, row_bytes, rows, pitch;
} mix_view;

enum {
  MIX_OVERWRITE,
  MIX_UPDATE,
  MIX_UPDATE_SOME
};

typedef struct {
  mix_view out, in;
  unsigned style;
} mix_shape;

static inline unsigned mix_position(mix_view view, unsigned index) {
  index %= view.row_bytes * view.rows;
  return view.start + index / view.row_bytes * view.pitch + index % view.row_bytes;
}

static inline unsigned mix_input(MIX_GLOBAL const unsigned char *in, mix_shape shape, unsigned salt,
                                 unsigned index) {
  return in[mix_position(shape.in, index + salt)] + in[mix_position(shape.in, 7 * index)] * 3u;
}

static inline void mix_output(MIX_GLOBAL unsigned char *out, mix_shape shape, unsigned salt,
                              unsigned index, unsigned input) {
  if (index >= shape.out.row_bytes * shape.out.rows)
    return;
  unsigned at = mix_position(shape.out, index);
  if (shape.style == MIX_OVERWRITE)
    out[at] = (unsigned char)(input + salt + index);
  else if (shape.style == MIX_UPDATE || (index * 2654435761u + salt) >> 13 & 1)
    out[at] = (unsigned char)(out[at] * 5u + input + salt);
}

static inline void mix_in_order(MIX_GLOBAL unsigned char *out, MIX_GLOBAL const unsigned char *in,
                                mix_shape shape, unsigned salt) {
  for (unsigned i = 0; i < shape.out.row_bytes * shape.out.rows; i++)
    mix_output(out, shape, salt, i, mix_input(in, shape, salt, i));
}

#endif
