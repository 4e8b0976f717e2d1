// Makes a buffer an image.
#include "base/checks.h"
#include "base/process.h"
#include "runtime/runtime.h"

// Far beyond any device, and small enough for a size not to overflow.
#define MAX_PIXELS 0x1p48

static yoke_status read_image(const yoke_image *given, yoke_image *out_image) {
  static const size_t dimensions[] = {
      [YOKE_IMAGE_1D] = 1, [YOKE_IMAGE_1D_BUFFER] = 1, [YOKE_IMAGE_1D_ARRAY] = 2,
      [YOKE_IMAGE_2D] = 2, [YOKE_IMAGE_2D_ARRAY] = 3,  [YOKE_IMAGE_3D] = 3};
  YK_TRY(YK_READ_SIZED(out_image, given, depth));
  if (out_image->reserved)
    return YK_FAIL(YOKE_ERROR_INVALID, "`reserved` is not 0");
  if (!out_image->type || (unsigned)out_image->type >= YK_COUNT(dimensions))
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no image type %d", out_image->type);
  if (!yk_image_pixel(out_image))
    return YK_FAIL(YOKE_ERROR_INVALID, "yoke has no images of order 0x%x and type 0x%x",
                   out_image->channel_order, out_image->channel_type);
  size_t *sizes[] = {&out_image->width, &out_image->height, &out_image->depth};
  double pixels = 1;
  for (size_t i = 0; i < YK_COUNT(sizes); i++) {
    if (i < dimensions[out_image->type] ? !*sizes[i] : *sizes[i] > 1)
      return YK_FAIL(YOKE_ERROR_INVALID,
                     "an image of this type cannot have %zu pixels in dimension %zu", *sizes[i], i);
    pixels *= (double)(*sizes[i] = YK_MAX(*sizes[i], 1));
  }
  return pixels <= MAX_PIXELS ? YOKE_OK
                              : YK_FAIL(YOKE_ERROR_MEMORY, "no image can have %g pixels", pixels);
}

static yoke_status check_device(const yk_machine *machine, size_t device, const yoke_image *image) {
  if (machine->is_lost[device])
    return YK_FAIL(YOKE_ERROR_NO_DEVICE, "it was lost");
  if (yk_dispatcher_staging(machine->dispatchers[device]).slot_bytes < yk_image_pixel(image))
    return YK_FAIL(YOKE_ERROR_NO_DEVICE, "its allocation limit leaves no staging for a pixel");
  return yk_image_check(image, machine->contexts[device]);
}

static yoke_status find_devices(const yk_machine *machine, const yoke_image *image,
                                uint64_t *out_devices) {
  YK_SCOPED_FREE yk_text reasons = {0};
  *out_devices = 0;
  for (size_t i = 0; i < machine->count; i++) {
    if (check_device(machine, i, image) == YOKE_OK)
      *out_devices |= UINT64_C(1) << i;
    else
      yk_text_add(&reasons, "\n%s: %s", yk_device_name(machine, (int)i).text, yoke_last_error());
  }
  return *out_devices ? YOKE_OK
                      : YK_FAIL(YOKE_ERROR_NO_DEVICE, "no device can hold the image:%s",
                                yk_text_string(&reasons));
}

yoke_status yoke_image_create(yoke_runtime *runtime, const yoke_image *image,
                              const yoke_buffer_options *options, yoke_buffer **out_buffer) {
  YK_CLEAR_OUT(out_buffer);
  if (!runtime)
    return YK_NULL_HANDLE("the runtime");
  YK_TRY(yk_process_check());
  yoke_image whole;
  yoke_buffer_options own;
  uint64_t devices;
  YK_TRY(read_image(image, &whole));
  YK_TRY(YK_READ_SIZED(&own, options, reserved));
  if (own.temporary)
    return YK_FAIL(YOKE_ERROR_INVALID, "an image cannot be temporary");
  YK_TRY(find_devices(&runtime->machine, &whole, &devices));
  YK_TRY(yoke_buffer_create(runtime,
                            whole.width * whole.height * whole.depth * yk_image_pixel(&whole), &own,
                            out_buffer));
  (*out_buffer)->data->image = whole;
  (*out_buffer)->data->image_devices = devices;
  return YOKE_OK;
}
