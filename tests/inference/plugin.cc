// An Oclgrind plugin that audits each launch of any program: see audit.h.
#include "tests/inference/audit.h"

#include <llvm-c/Core.h>
#include <oclgrind/Context.h>
#include <oclgrind/Kernel.h>
#include <oclgrind/KernelInvocation.h>
#include <oclgrind/Memory.h>
#include <oclgrind/Plugin.h>
#include <oclgrind/Program.h>
#include <oclgrind/WorkGroup.h>
#include <oclgrind/WorkItem.h>

namespace {

using namespace oclgrind;

audit_argument describe_image(const Image &image) {
  const cl_image_desc &sides = image.desc;
  bool has_layers_as_rows = sides.image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  size_t height = has_layers_as_rows ? sides.image_array_size : sides.image_height;
  size_t depth = sides.image_type == CL_MEM_OBJECT_IMAGE2D_ARRAY ? sides.image_array_size
                 : sides.image_type == CL_MEM_OBJECT_IMAGE3D     ? sides.image_depth
                                                                 : 1;
  return {nullptr, 0, image.address, {sides.image_width, height ? height : 1, depth, 0}};
}

audit_argument describe(const Kernel &kernel, const Memory &memory, unsigned index) {
  const void *parameter = LLVMGetParam((LLVMValueRef)kernel.getFunction(), index);
  auto found = kernel.values_begin();
  while (found->first != parameter)
    ++found;
  const TypedValue &value = found->second;
  unsigned space = kernel.getArgumentAddressQualifier(index);
  bool is_image = kernel.getArgumentAccessQualifier(index) != CL_KERNEL_ARG_ACCESS_NONE;
  if (space == CL_KERNEL_ARG_ADDRESS_LOCAL)
    return {};
  // It keeps a pointer for a sampler.
  if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE)
    return {kernel.getArgumentSize(index) == size_t{value.size} * value.num
                ? reinterpret_cast<const char *>(value.data)
                : nullptr,
            size_t{value.size} * value.num,
            0,
            {}};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how it keeps an image.
  audit_argument own = is_image ? describe_image(*reinterpret_cast<Image *>(value.getPointer()))
                                : audit_argument{nullptr, 0, value.getPointer(), {}};
  if (own.address)
    own.size = memory.getBuffer(own.address)->size - memory.extractOffset(own.address);
  own.image[3] = is_image ? own.size / (own.image[0] * own.image[1] * own.image[2]) : 0;
  return own;
}

class Auditor : public Plugin {
public:
  using Plugin::Plugin;

  bool isThreadSafe() const override {
    return false;
  }

  void kernelBegin(const KernelInvocation *invocation) override {
    const Kernel &kernel = *invocation->getKernel();
    const Memory *memory = m_context->getGlobalMemory();
    arguments.clear();
    for (unsigned i = 0; i < kernel.getNumArguments(); i++)
      arguments.push_back(describe(kernel, *memory, i));
    launch = {};
    launch.source = kernel.getProgram()->getSource().c_str();
    launch.options = kernel.getProgram()->getBuildOptions().c_str();
    launch.kernel = kernel.getName().c_str();
    launch.arguments = arguments.data();
    launch.argument_count = arguments.size();
    launch.dimensions = invocation->getWorkDim();
    for (unsigned i = 0; i < 3; i++) {
      launch.global[i] = invocation->getGlobalSize()[i];
      launch.local[i] = invocation->getLocalSize()[i];
      launch.offset[i] = invocation->getGlobalOffset()[i];
    }
    launch.memory = memory;
    launch.bytes_at = [](const void *own, size_t address) {
      return static_cast<const char *>(static_cast<const Memory *>(own)->getPointer(address));
    };
    audit_begin(&launch);
  }

  void kernelEnd(const KernelInvocation *) override {
    audit_end();
  }

  void memoryLoad(const Memory *memory, const WorkGroup *group, size_t address,
                  size_t size) override {
    note(memory, group, address, size, false);
  }

  void memoryLoad(const Memory *memory, const WorkItem *item, size_t address,
                  size_t size) override {
    note(memory, item->getWorkGroup(), address, size, false);
  }

  void memoryStore(const Memory *memory, const WorkGroup *group, size_t address, size_t size,
                   const uint8_t *) override {
    note(memory, group, address, size, true);
  }

  void memoryStore(const Memory *memory, const WorkItem *item, size_t address, size_t size,
                   const uint8_t *) override {
    note(memory, item->getWorkGroup(), address, size, true);
  }

  void memoryAtomicLoad(const Memory *memory, const WorkItem *item, AtomicOp, size_t address,
                        size_t size) override {
    note(memory, item->getWorkGroup(), address, size, false);
  }

  void memoryAtomicStore(const Memory *memory, const WorkItem *item, AtomicOp, size_t address,
                         size_t size) override {
    note(memory, item->getWorkGroup(), address, size, true);
  }

private:
  static void note(const Memory *memory, const WorkGroup *group, size_t address, size_t size,
                   bool writes) {
    Size3 id = group->getGroupID();
    size_t place[] = {id.x, id.y, id.z};
    if (memory->getAddressSpace() == AddrSpaceGlobal)
      audit_access(place, address, size, writes);
  }

  std::vector<audit_argument> arguments;
  audit_launch launch = {};
};

std::map<Context *, Auditor *> auditors;

} // namespace

extern "C" void initializePlugins(Context *context) {
  static int registration = atexit(audit_report);
  (void)registration;
  context->registerPlugin(auditors[context] = new Auditor(context));
}

extern "C" void releasePlugins(Context *context) {
  context->unregisterPlugin(auditors[context]);
  delete auditors[context];
  auditors.erase(context);
}
