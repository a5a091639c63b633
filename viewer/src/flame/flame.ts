/** The flame graph tab. */
import { colourOf, cssColour } from "../colours";
import { type FlameMeasure, type Flames, Kind } from "../data/format";
import { loadJson } from "../data/resources";
import { button, el } from "../dom";
import { type Context, type Pane, rebuiltPane } from "../shell/pane";
import { emptyText, formatShare, formatTime } from "../text/units";
import { FlameGraph } from "./graph";
import { buildTree } from "./tree";

const MEASURES: [FlameMeasure, string, string][] = [
  ["wall", "Wall time", "Running or waiting, by Python stack, summed over threads"],
  ["cpu", "CPU time", "Time on a CPU, by Python and native stack"],
  ["gpu", "GPU time", "Kernels and copies, under the code that launched them"],
];
const LEGEND: [Kind, string][] = [
  [Kind.OwnPython, "your Python"],
  [Kind.LibraryPython, "libraries"],
  [Kind.Native, "native"],
  [Kind.Operator, "operators"],
  [Kind.Kernel, "kernels"],
];

export function flamePane({ report, store }: Context): Pane {
  let search = "";
  return rebuiltPane("flame", ["flame"], async () => {
    const flames = await loadJson<Flames>(report.run.flames);
    const [measure] =
      MEASURES.find(([id]) => id === store.state.flame) ??
      MEASURES.find(([id]) => flames.measures[id].sums.length) ??
      MEASURES[0];
    const root = buildTree(flames, measure, store.state.filters);
    const graph = new FlameGraph(root);
    const status = el("small", { role: "status" });
    const input = el("input", {
      type: "search",
      placeholder: "Search functions",
      "aria-label": "Search functions",
      value: search,
      oninput: show,
    });
    function show(): void {
      search = input.value;
      if (!root.total) return;
      graph.show(search);
      const matched = search ? graph.matchedTime() : 0;
      status.textContent =
        search && `${formatTime(matched)} (${formatShare(matched / root.total)}) in matches`;
    }
    show();
    const { sums, whyEmpty } = flames.measures[measure];
    const choices = MEASURES.map(([id, title, meaning]) =>
      button(title, () => store.set({ flame: id }), {
        id: `flame-${id}`,
        title: meaning,
        "aria-pressed": String(id === measure),
      }),
    );
    const legend = LEGEND.map(([kind, text]) =>
      el("span", { style: `--swatch:${cssColour(colourOf(kind, ""))}` }, text),
    );
    return [
      el(
        "div",
        { class: "toolbar" },
        el("span", { class: "joined" }, choices),
        input,
        status,
        el("small", { class: "hint legend" }, legend),
      ),
      el(
        "div",
        { class: "body" },
        root.total
          ? graph.element
          : el("p", { class: "empty" }, sums.length ? "The filters hide all of it." : emptyText(whyEmpty)),
      ),
    ];
  });
}
