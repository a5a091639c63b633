/** Adds stacks up into a call tree, under the filters that are on. */
import type { FilterBits, FlameFrame, FlameMeasure, Flames } from "../data/format";

export interface Call {
  /** Null at the root. */
  frame: FlameFrame | null;
  parent: Call | null;
  children: Map<number, Call>;
  total: number;
  self: number;
}

function childOf(parent: Call, id: number, frame: FlameFrame): Call {
  let child = parent.children.get(id);
  if (!child) parent.children.set(id, (child = { frame, parent, children: new Map(), total: 0, self: 0 }));
  return child;
}

export function buildTree(flames: Flames, measure: FlameMeasure, filters: FilterBits): Call {
  const root: Call = { frame: null, parent: null, children: new Map(), total: 0, self: 0 };
  const calls = new Map<number, Call>([[0, root]]);

  function callOf(stack: number): Call {
    const unknown = [];
    for (; !calls.has(stack); stack = flames.stacks[stack][0]) unknown.push(stack);
    let call = calls.get(stack) ?? root;
    for (const inner of unknown.reverse()) {
      const id = flames.stacks[inner][1];
      if (!(flames.frames[id][3] & filters)) call = childOf(call, id, flames.frames[id]);
      calls.set(inner, call);
    }
    return call;
  }

  for (const [stack, marks, time] of flames.measures[measure].sums) {
    if (marks & filters) continue;
    const leaf = callOf(stack);
    leaf.self += time;
    for (let call: Call | null = leaf; call; call = call.parent) call.total += time;
  }
  return root;
}

export function longestFirst(call: Call): Call[] {
  return [...call.children.values()].sort((a, b) => b.total - a.total);
}
