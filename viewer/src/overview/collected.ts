/** What was and was not collected, in brief. */
import { numberIn, type Row, type Table, textIn } from "../data/report";
import { button, el } from "../dom";
import type { Context } from "../shell/pane";
import { formatCount, sentence } from "../text/units";

function standing(row: Row): [string, string] {
  if (row["mode"] === "off") return ["absent", "–"];
  return row["remedy"] ? ["limited", "◐"] : ["ok", "✓"];
}

function line(status: string, sign: string, title: string, mode: string, why: string): HTMLElement {
  return el(
    "tr",
    {},
    el("td", { class: `status ${status}` }, sign),
    el("th", {}, title),
    el("td", {}, el("code", {}, mode)),
    el("td", {}, why),
  );
}

/** The plan's decisions, then those of processes that had to do with less. Repeats are told once. */
export function collectedList(decisions: Table, losses: Table): HTMLElement {
  const told = new Set<string>();
  const rows = decisions.rows.filter((row) => {
    const key = `${textIn(row, "id")}=${textIn(row, "mode")}`;
    return !told.has(key) && told.add(key);
  });
  return el(
    "table",
    { class: "collected" },
    rows.map((row) => {
      const title = sentence(textIn(row, "id")) + (row["pid"] ? ` in process ${textIn(row, "pid")}` : "");
      const why = [textIn(row, "reason"), textIn(row, "remedy")].filter(Boolean).join("; ");
      return line(...standing(row), title, textIn(row, "mode"), why);
    }),
    losses.rows.map((row) =>
      line(
        "blocked",
        "!",
        `Lost: ${textIn(row, "source")}`,
        formatCount(numberIn(row, "count")),
        textIn(row, "reason"),
      ),
    ),
  );
}

export function collectedCard({ store }: Context, decisions: Table, losses: Table): HTMLElement {
  const link = button("The doctor’s facts", () => store.set({ tab: "doctor" }), { class: "link" });
  return el(
    "section",
    { class: "card", "data-card": "collected" },
    el("header", {}, el("h2", {}, "What was collected"), link),
    collectedList(decisions, losses),
  );
}
