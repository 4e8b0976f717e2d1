// A model may be in several GGUF files, named like NAME-00001-of-00003.gguf. The first has the
// metadata.
#ifndef YOKE_EXAMPLES_LLAMA_PARTS_H
#define YOKE_EXAMPLES_LLAMA_PARTS_H

#include "examples/llama/gguf.h"

// As gguf_open, but the path may be that of any part, and the result has the tensors of all.
yoke_status gguf_open_parts(const char *path, gguf_file *out_file);

#endif
