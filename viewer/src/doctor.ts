/** The doctor tab: how each collector was chosen, and the facts found when the job started. */
import type { Probe } from "./data/format";
import { type Row, textIn } from "./data/report";
import { type Child, el } from "./dom";
import { nothing } from "./overview/card";
import { collectedList } from "./overview/collected";
import { type Context, type Pane, rebuiltPane } from "./shell/pane";
import { sentence } from "./text/units";

function section(title: string, content: Child): HTMLElement {
  return el("section", { class: "card" }, el("header", {}, el("h2", {}, title)), content);
}

function probeLine({ id, status, evidence, remedy }: Probe): HTMLElement {
  return el(
    "tr",
    {},
    el("td", { class: `status ${/^[a-z]+$/.test(status) ? status : ""}` }, status),
    el("th", {}, id),
    el("td", {}, evidence, remedy && el("p", { class: "advice" }, el("b", {}, "Cure: "), remedy)),
  );
}

function rejections(decision: Row): HTMLElement[] {
  const rejected = (Array.isArray(decision["rejected"]) ? decision["rejected"] : []) as Row[];
  return rejected.map((row) =>
    el(
      "tr",
      {},
      el("th", {}, sentence(textIn(decision, "id"))),
      el("td", {}, el("code", {}, textIn(row, "mode"))),
      el("td", {}, textIn(row, "reason")),
    ),
  );
}

export function doctorPane({ report, store }: Context): Pane {
  return rebuiltPane("overview", [], async () => {
    const [decisions, losses] = await Promise.all(
      ["decisions", "losses"].map((name) => report.table(name, store.state.filters)),
    );
    const rejected = decisions.rows.flatMap(rejections);
    const { probes } = report.run;
    return [
      section("What was collected", collectedList(decisions, losses)),
      rejected.length > 0 &&
        section("Modes that were not taken", el("table", { class: "collected" }, rejected)),
      section(
        "Facts about the machine",
        probes.length
          ? el("table", { class: "collected" }, probes.map(probeLine))
          : nothing("the report records none"),
      ),
    ];
  });
}
