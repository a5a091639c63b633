import js from "@eslint/js";
import typescript from "typescript-eslint";

const parsesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Names come from the job and must stay text: build nodes with el().",
}));

export default [
  js.configs.recommended,
  ...typescript.configs.strict,
  { rules: { eqeqeq: "error", "no-restricted-properties": ["error", ...parsesMarkup] } },
];
