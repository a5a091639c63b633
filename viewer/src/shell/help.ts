/** The list of keys and gestures. */
import { el, facts } from "../dom";

const KEYS: [string, string][] = [
  ["Ctrl+wheel, pinch, W S", "zoom in and out"],
  ["drag, Shift+wheel, A D", "move earlier and later"],
  ["click", "select an event"],
  ["← → ↑ ↓", "select the event beside, above or below"],
  ["Shift+drag, drag the ruler", "select a span, and see its statistics"],
  ["M", "select the span of the selected event"],
  ["F, double-click", "zoom to the selection"],
  ["0", "show the whole run"],
  ["[ ]", "previous and next step"],
  ["/", "search; Enter and Shift+Enter go through the matches"],
  ["Esc", "clear the selection"],
  ["1 2 3 …", "change tab"],
  ["?", "this list"],
];

export function helpDialog(): HTMLDialogElement {
  return el(
    "dialog",
    { "aria-label": "Keys" },
    el("h2", {}, "Moving around"),
    facts(KEYS),
    el("form", { method: "dialog" }, el("button", {}, "Close")),
  );
}
