/** What a tab is. */
import type { Report } from "../data/report";
import { type Child, el, fill } from "../dom";
import type { State, Store } from "../state";

export interface Context {
  report: Report;
  store: Store;
}

export interface Pane {
  element: HTMLElement;
  /** Called on becoming visible, with null, and for each change while it is. */
  update(changed: Set<keyof State> | null): void;
}

/** A pane that is built afresh whenever the filters or one of `keys` change. */
export function rebuiltPane(className: string, keys: (keyof State)[], build: () => Promise<Child>): Pane {
  const element = el("div", { class: className });
  let latest = 0;
  async function rebuild(): Promise<void> {
    const turn = ++latest;
    element.setAttribute("aria-busy", "true");
    const content = await build();
    if (turn !== latest) return;
    const focused = element.contains(document.activeElement) ? document.activeElement?.id : "";
    fill(element, content);
    if (focused) document.getElementById(focused)?.focus();
    element.removeAttribute("aria-busy");
  }
  return {
    element,
    update(changed) {
      if (!changed || changed.has("filters") || keys.some((key) => changed.has(key))) void rebuild();
    },
  };
}
