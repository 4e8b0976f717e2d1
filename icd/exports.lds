/* Any other OpenCL name would take the place of the loader's in libyoke's own calls. */
{
  global: clGetExtensionFunctionAddress; clIcdGetPlatformIDsKHR;
  local: *;
};
