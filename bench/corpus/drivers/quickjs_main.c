// Evaluates standard input, and prints the value of its last statement.
#include "slurp.h"
#include "quickjs.h"

int main(void) {
  size_t length;
  char *script = slurp(&length);
  JSContext *context = JS_NewContext(JS_NewRuntime());
  JSValue result = JS_Eval(context, script, length, "stdin", JS_EVAL_TYPE_GLOBAL);
  int has_failed = JS_IsException(result);
  puts(JS_ToCString(context, has_failed ? JS_GetException(context) : result));
  return has_failed;
}
