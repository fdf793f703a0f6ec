import js from "@eslint/js";
import globals from "globals";

// Plain scripts, since a page that is opened from a folder cannot load modules.
export default [
  js.configs.recommended,
  {
    languageOptions: { sourceType: "script", globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
