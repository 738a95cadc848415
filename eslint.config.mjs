import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/", "bench/corpus/", "js/dist/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
