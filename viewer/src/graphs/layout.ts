/** Places the nodes of a CUDA graph in layers, each below all that it waits for. */
import { numberIn, type Row } from "../data/report";

export interface Placed {
  row: Row;
  parents: Placed[];
  layer: number;
  column: number;
}

export function layOut(rows: Row[]): Placed[] {
  const nodes = new Map(
    rows.map((row): [number, Placed] => [numberIn(row, "node"), { row, parents: [], layer: 0, column: 0 }]),
  );
  const children = new Map<Placed, Placed[]>([...nodes.values()].map((node) => [node, []]));
  for (const node of nodes.values()) {
    const numbers = (node.row["parents"] ?? []) as number[];
    node.parents = numbers.flatMap((number) => nodes.get(number) ?? []);
    for (const parent of node.parents) children.get(parent)?.push(node);
  }

  const waiting = new Map([...nodes.values()].map((node) => [node, node.parents.length]));
  const ready = [...nodes.values()].filter((node) => !node.parents.length);
  for (const node of ready)
    for (const child of children.get(node) ?? []) {
      child.layer = Math.max(child.layer, node.layer + 1);
      waiting.set(child, (waiting.get(child) ?? 0) - 1);
      if (!waiting.get(child)) ready.push(child);
    }

  // The critical path keeps the first column, and the rest stand near their parents.
  const layers: Placed[][] = [];
  for (const node of nodes.values()) (layers[node.layer] ??= []).push(node);
  const wish = (node: Placed): number =>
    node.row["critical"]
      ? -1
      : node.parents.reduce((sum, { column }) => sum + column, 0) / (node.parents.length || 1);
  layers.forEach((layer) =>
    layer.sort((a, b) => wish(a) - wish(b)).forEach((node, column) => (node.column = column)),
  );
  return layers.flat();
}
