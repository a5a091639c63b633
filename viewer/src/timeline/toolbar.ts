/** Search, steps and zoom, as buttons and keys. */
import { findNext, type Found, matchNames } from "../data/queries";
import { button, el } from "../dom";
import type { Context } from "../shell/pane";
import { counted } from "../text/units";
import { stepAt } from "./ruler";
import { zoomed } from "./scale";

export interface ToolbarActions {
  selected(): Found | null;
  goTo(found: Found): void;
}

export class Toolbar {
  readonly element: HTMLElement;
  /** The names that the search matches; null when there is no search. */
  matches: Uint8Array | null = null;
  private readonly status = el("small", { role: "status" });
  private readonly search: HTMLInputElement = el("input", {
    type: "search",
    placeholder: "Search names  ( / )",
    "aria-label": "Search names",
    oninput: () => this.context.store.set({ search: this.search.value }),
    onkeydown: (event: KeyboardEvent) => {
      if (event.key === "Enter") void this.nextMatch(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") this.search.blur();
    },
  });

  constructor(
    private readonly context: Context,
    private readonly actions: ToolbarActions,
  ) {
    const named = (title: string): Record<string, string> => ({ title, "aria-label": title });
    this.element = el(
      "div",
      { class: "toolbar" },
      this.search,
      el(
        "span",
        { class: "joined" },
        button("‹", () => this.nextMatch(-1), named("Previous match")),
        button("›", () => this.nextMatch(1), named("Next match")),
      ),
      this.status,
      el("small", { class: "hint" }, "Ctrl+wheel or W, S to zoom · drag to move · Shift+drag to measure"),
      context.report.run.steps.length > 0 &&
        el(
          "span",
          { class: "joined" },
          button("‹ Step", () => this.step(-1), named("Previous step")),
          button("Step ›", () => this.step(1), named("Next step")),
        ),
      el(
        "span",
        { class: "joined" },
        button("−", () => this.zoom(2), named("Zoom out")),
        button("+", () => this.zoom(0.5), named("Zoom in")),
        button("Whole run", () => this.showAll()),
      ),
    );
  }

  focusSearch(): void {
    this.search.focus();
    this.search.select();
  }

  followSearch(): void {
    const { search } = this.context.store.state;
    if (this.search.value !== search) this.search.value = search;
    this.matches = search ? matchNames(this.context.report, search) : null;
    const count = this.matches?.reduce((sum, match) => sum + match, 0);
    this.status.textContent = count === undefined ? "" : count ? counted(count, "name") : "No name matches";
  }

  async nextMatch(direction: 1 | -1, matches = this.matches): Promise<void> {
    const { report, store } = this.context;
    const { view, filters } = store.state;
    if (!matches) return this.focusSearch();
    const time = this.actions.selected()?.item.from ?? (direction > 0 ? view.from - 1 : view.to);
    const found =
      (await findNext(report, matches, filters, time, direction)) ??
      (await findNext(report, matches, filters, direction > 0 ? -1 : report.run.duration + 1, direction));
    if (found) this.actions.goTo(found);
    else this.status.textContent = "No event in the timeline matches";
  }

  /** Goes to an event whose name is the whole of the search. */
  async exactMatch(): Promise<void> {
    const { report, store } = this.context;
    await this.nextMatch(
      1,
      Uint8Array.from(report.names, (name) => Number(name === store.state.search)),
    );
  }

  step(direction: 1 | -1): void {
    const { steps } = this.context.report.run;
    const { view } = this.context.store.state;
    const index = stepAt(steps, (view.from + view.to) / 2) + direction;
    if (steps.length) this.context.store.reveal(steps[Math.max(0, Math.min(steps.length - 1, index))]);
  }

  private zoom(factor: number): void {
    const { view } = this.context.store.state;
    this.context.store.set({ view: zoomed(view, factor, (view.from + view.to) / 2) });
  }

  showAll(): void {
    this.context.store.set({ view: { from: 0, to: this.context.report.run.duration } });
  }
}
