{
  global: clGetExtensionFunctionAddress;
  local: *;
};
