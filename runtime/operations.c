#include "runtime/operations.h"

#include "base/checks.h"
#include "runtime/builtin.h"

static void begin(yk_draft *draft, yk_node_kind kind) {
  memset(&draft->node, 0, yk_hidden_size(sizeof draft->node));
  draft->node.kind = (uint8_t)kind;
  draft->node.pin = YK_ON_HOST;
  draft->direct = NULL;
  draft->may_wait = true;
}

static yoke_status finish(yk_draft *draft, yoke_runtime *runtime, const yoke_arg *args,
                          size_t count) {
  YK_TRY(yk_draft_set_args(draft, runtime, args, count));
  if (yk_node_may_run_on_host(&draft->node))
    YK_TRY(yk_builtin_complete(runtime, draft));
  return yk_draft_check(draft);
}

yoke_status yk_draft_launch(yk_draft *draft, yoke_runtime *runtime, const yoke_launch *given) {
  yoke_launch launch;
  begin(draft, YK_NODE_LAUNCH);
  YK_TRY(YK_READ_SIZED(&launch, given, reserved));
  if (launch.reserved)
    return YK_FAIL(YOKE_ERROR_INVALID, "`reserved` is not 0");
  if (!launch.kernel)
    return YK_NULL_HANDLE("the kernel");
  if (launch.kernel->runtime != runtime)
    return YK_FAIL(YOKE_ERROR_INVALID, "the kernel belongs to another runtime");
  draft->node.kernel = launch.kernel->kernel;
  draft->direct = launch.kernel->direct;
  if ((unsigned)launch.split > YOKE_SPLIT_Z)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no split %d", launch.split);
  draft->node.split = (uint8_t)launch.split;
  YK_TRY(yk_draft_set_range(draft, &launch.range));
  return finish(draft, runtime, launch.args, launch.arg_count);
}

yoke_status yk_draft_copy(yk_draft *draft, yoke_runtime *runtime, yoke_buffer *target,
                          yoke_region target_region, yoke_buffer *source,
                          yoke_region source_region) {
  yoke_arg args[] = {yoke_part(target, target_region, YOKE_DISCARD),
                     yoke_part(source, source_region, YOKE_READ)};
  begin(draft, YK_NODE_COPY);
  return finish(draft, runtime, args, YK_COUNT(args));
}

yoke_status yk_draft_fill(yk_draft *draft, yoke_runtime *runtime, yoke_buffer *target,
                          yoke_region region, const void *pattern, size_t pattern_size) {
  yoke_arg args[] = {yoke_part(target, region, YOKE_DISCARD), yoke_value(pattern, pattern_size)};
  begin(draft, YK_NODE_FILL);
  return finish(draft, runtime, args, YK_COUNT(args));
}

yoke_status yk_draft_host(yk_draft *draft, yoke_runtime *runtime, yoke_host_function *function,
                          void *user, const yoke_arg *args, size_t arg_count) {
  begin(draft, YK_NODE_HOST);
  draft->node.function = function;
  draft->node.user = user;
  return finish(draft, runtime, args, arg_count);
}

yoke_status yk_draft_async(yk_draft *draft, yoke_runtime *runtime, const yoke_async *given) {
  yoke_async async;
  begin(draft, YK_NODE_ASYNC);
  YK_TRY(YK_READ_SIZED(&async, given, arg_count));
  if (!async.start)
    return YK_FAIL(YOKE_ERROR_INVALID, "`start` is NULL");
  draft->node.start = async.start;
  draft->node.skipped = async.skipped;
  draft->node.user = async.user;
  return finish(draft, runtime, async.args, async.arg_count);
}

yoke_status yk_draft_access(yk_draft *draft, yoke_runtime *runtime, yoke_buffer *buffer,
                            yoke_region region, yoke_mode mode, const void *bytes) {
  yoke_arg arg = yoke_part(buffer, region, mode);
  begin(draft, mode == YOKE_READ ? YK_NODE_READ : YK_NODE_WRITE);
  YK_TRY(yk_draft_set_args(draft, runtime, &arg, 1));
  size_t size = yk_region_bytes(draft->args[0].arg.region);
  if (!bytes && size)
    return YK_FAIL(YOKE_ERROR_INVALID, "the address of its bytes is NULL");
  if (mode != YOKE_READ)
    draft->args[draft->node.arg_count++] = (yk_draft_arg){
        .arg = {.kind = YOKE_ARG_VALUE, .size = size}, .value = bytes, .is_new = true};
  return YOKE_OK;
}

const char *yk_draft_label(const yk_draft *draft) {
  static const char *const kinds[] = {
      [YK_NODE_LAUNCH] = "launch", [YK_NODE_COPY] = "copy",  [YK_NODE_FILL] = "fill",
      [YK_NODE_HOST] = "host",     [YK_NODE_ASYNC] = "host", [YK_NODE_WRITE] = "write",
      [YK_NODE_READ] = "read"};
  return draft->node.kernel ? draft->node.kernel->name : kinds[draft->node.kind];
}
