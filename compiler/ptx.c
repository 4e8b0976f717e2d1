#include "compiler/ptx.h"

#include <ctype.h>
#include <string.h>

#define MARK "//sm_90a "
#define TARGET "\n.target sm_90"

yoke_status yk_ptx_retarget(const char *ptx, yk_text *out_text) {
  if (!strstr(ptx, MARK))
    return YOKE_OK;
  const char *target = strstr(ptx, TARGET), *rest = target ? target + strlen(TARGET) : NULL;
  if (!rest || isdigit((unsigned char)*rest))
    return YK_FAIL(YOKE_ERROR_BUILD, "PTX that is marked " MARK "needs compute capability 9.0");
  yk_text_add(out_text, "%.*s%s", (int)(rest - ptx), ptx, *rest == 'a' ? "" : "a");
  for (const char *mark; (mark = strstr(rest, MARK)); rest = mark + strlen(MARK))
    yk_text_add(out_text, "%.*s", (int)(mark - rest), rest);
  yk_text_add(out_text, "%s", rest);
  return out_text->failed ? YK_OUT_OF_MEMORY() : YOKE_OK;
}
