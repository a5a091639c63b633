/** The bar of filters, and the reasons behind their defaults. */
import type { Filter } from "../data/format";
import { button, el } from "../dom";
import { formatCount, sentence } from "../text/units";
import type { Context } from "./pane";

function verdict(filter: Filter): string {
  return filter.available ? `${filter.default ? "On" : "Off"} by default` : "Unavailable";
}

function reasons(filters: Filter[]): HTMLElement {
  return el(
    "table",
    { class: "reasons", id: "filter-reasons", hidden: true },
    filters.map((filter) =>
      el(
        "tr",
        {},
        el("th", {}, sentence(filter.id)),
        el(
          "td",
          {},
          `Hides ${filter.hides}`,
          filter.available && `: ${formatCount(filter.hidden)} in this run.`,
        ),
        el("td", { id: `why-${filter.id}` }, el("b", {}, `${verdict(filter)}: `), filter.reason),
      ),
    ),
  );
}

export function filterBar({ report, store }: Context): HTMLElement {
  const { filters } = report.run;
  const boxes = filters.map(({ id, available }, index) =>
    el("input", {
      type: "checkbox",
      name: id,
      disabled: !available,
      "aria-describedby": `why-${id}`,
      onchange: () => store.set({ filters: store.state.filters ^ (1 << index) }),
    }),
  );
  const show = (): void =>
    boxes.forEach((box, index) => (box.checked = (store.state.filters & (1 << index)) !== 0));
  show();
  store.listen((changed) => changed.has("filters") && show());

  const why = reasons(filters);
  const toggle = button(
    "Why?",
    () => {
      why.hidden = !why.hidden;
      toggle.setAttribute("aria-expanded", String(!why.hidden));
    },
    { class: "link", "aria-expanded": "false", "aria-controls": why.id },
  );
  const labels = filters.map((filter, index) =>
    el(
      "label",
      { title: `Hides ${filter.hides}.\n${verdict(filter)}: ${filter.reason}` },
      boxes[index],
      sentence(filter.id),
      el("small", {}, filter.available ? formatCount(filter.hidden) : "unavailable"),
    ),
  );
  return el(
    "section",
    { class: "filters", "aria-label": "Filters" },
    el("div", {}, el("span", { class: "caption" }, "Hide"), labels, toggle),
    why,
  );
}
