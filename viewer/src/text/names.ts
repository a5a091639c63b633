/** Shortens the names of kernels and operators to the part that tells them apart. */
import { Kind } from "../data/format";

const AUTOGRAD_PREFIX = "autograd::engine::evaluate_function: ";
/** Kernels that only carry out a functor, which is named among their template arguments. */
const CARRIERS =
  /^(\w*elementwise_kernel\w*|reduce_kernel|multi_tensor_apply_kernel|Kernel2?|kernel|device_kernel)$/;
const FUNCTOR = /\b(\w*Functor\w*|\w+_kernel(?:_cuda|_impl)?|\w+Ops?|cutlass_\w+)\b/g;
const UNTELLING = /^(gpu_kernel\w*|\w*elementwise_kernel|ReduceOp|\w?(Unary|Binary)Functor)$/;

function withoutBrackets(name: string): string {
  let depth = 0;
  let kept = "";
  for (const character of name) {
    if (character === "<" || character === "(") depth++;
    else if ((character === ">" || character === ")") && depth) depth--;
    else if (!depth) kept += character;
  }
  return kept.trim();
}

export function shortKernelName(name: string): string {
  if (!/^(void |[\w:]+[<(]|[\w:]*\(anonymous)/.test(name)) return name;
  const base = withoutBrackets(name).split(/::| /).pop();
  if (!base) return name;
  if (!CARRIERS.test(base)) return base;
  const functor = name
    .slice(name.indexOf(base) + base.length)
    .match(FUNCTOR)
    ?.find((word) => !UNTELLING.test(word));
  return functor ? `${functor} (${base.replace(/^(vectorized|unrolled)_|_kernel$/g, "")})` : base;
}

/** A C++ function with only its class or innermost namespace. */
function shortFunctionName(name: string): string {
  if (!/::|^[\w ]+</.test(name) || /operator[<>(]/.test(name.replace(/operator\(\)/g, ""))) return name;
  const scopes = withoutBrackets(name).split("::").filter(Boolean);
  return (
    scopes
      .slice(-2)
      .join("::")
      .replace(/^.* (?=\w+(::|$))/, "") || name
  );
}

export function shortOperatorName(name: string): string {
  return name.replace(AUTOGRAD_PREFIX, "").replace(/^enumerate\(DataLoader\)#.*/, "DataLoader: next batch");
}

/** For a name of any kind: only what is plainly a C++ signature loses its arguments. */
export function shortName(name: string): string {
  return /^void |^[\w:]+<|^[\w:]*::[\w:]*\(/.test(name) ? shortKernelName(name) : shortOperatorName(name);
}

export function shortNameOf(kind: Kind, name: string): string {
  return (kind === Kind.Kernel ? shortKernelName : kind === Kind.Native ? shortFunctionName : shortName)(
    name,
  );
}
