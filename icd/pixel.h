// Turns the colour of clEnqueueFillImage into a pixel, as write_image would.
#pragma once

#include <yoke_image.h>

// `colour` is four floats, or four integers for a format of integers.
void icd_pixel_pack(const yoke_image *image, const void *colour, unsigned char *out_pixel);
