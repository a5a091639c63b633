/** Where a table's row leads in the timeline. */
import { type Row, textIn } from "../data/report";
import type { Context } from "../shell/pane";
import { spanOf } from "./cells";

const knownNames = new WeakMap<string[], Set<string>>();

/** A row with times opens on them; a row that names events lights those up. */
export function rowLink({ report, store }: Context, row: Row): (() => void) | null {
  const span = spanOf(row);
  if (span) return () => store.reveal(span, { selection: span, search: "" });
  const names = knownNames.get(report.names) ?? new Set(report.names);
  knownNames.set(report.names, names);
  const search = [textIn(row, "where"), textIn(row, "name")].find((text) => text && names.has(text));
  return search ? () => store.find(search) : null;
}
