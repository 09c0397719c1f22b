import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "**/.*/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: ["console/page/"], languageOptions: { globals: globals.node } },
  {
    files: ["console/page/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Logged text must stay text.",
        })),
      ],
    },
  },
];
