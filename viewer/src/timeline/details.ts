/** The pane under the timeline: one event, the statistics of a span, or a counter. */
import { type Column, Kind, type Span, type Track } from "../data/format";
import { type Found, sumSpan, type Totals } from "../data/queries";
import { numberIn, type Row } from "../data/report";
import { button, type Child, el, facts, fill } from "../dom";
import type { Context } from "../shell/pane";
import { tableView } from "../tables/table";
import { capitalised, counted, formatMoment, formatTime, formatValue } from "../text/units";
import { itemFacts, itemTitle, whereabouts } from "./describe";
import type { Labels } from "./labels";

/** Each has the figures of the `cprof stats` table of that name. */
const SUMMED: [Kind, string, string][] = [
  [Kind.Kernel, "kernels", "Kernels"],
  [Kind.Copy, "copies", "Copies"],
  [Kind.Range, "ranges", "Ranges"],
  [Kind.Operator, "ops", "Operators"],
  [Kind.Call, "api", "CUDA calls"],
];
const SUM_COLUMNS: Column[] = [
  { field: "total_ns", heading: "Total", type: "time" },
  { field: "count", heading: "Count", type: "count" },
  { field: "name", heading: "Name", type: "name" },
];

export interface DetailActions {
  close(): void;
  goTo(found: Found): void;
  zoom(): void;
}

export class Details {
  readonly element = el("section", { class: "details", "aria-label": "Details", hidden: true });
  private turn = 0;

  constructor(
    private readonly context: Context,
    private readonly labels: Labels,
    private readonly actions: DetailActions,
  ) {}

  hide(): void {
    this.turn++;
    this.element.hidden = true;
  }

  private async show(
    title: string,
    subtitle: string,
    buttons: Child,
    build: () => Promise<Child>,
  ): Promise<void> {
    const turn = ++this.turn;
    const body = el("div", { class: "body", "aria-busy": "true" });
    const close = button("×", this.actions.close, { class: "icon", "aria-label": "Close the details" });
    fill(
      this.element,
      el("header", {}, el("h2", {}, title), el("small", {}, subtitle), buttons, close),
      body,
    );
    this.element.hidden = false;
    const content = await build();
    if (turn !== this.turn) return;
    fill(body, content);
    body.removeAttribute("aria-busy");
  }

  showEvent(found: Found, linked: Found[]): void {
    const { report, store } = this.context;
    const { item } = found;
    const name = report.names[item.name];
    const title = itemTitle(found, this.labels);
    const link = (other: Found): Child =>
      button(itemTitle(other, this.labels), () => this.actions.goTo(other), { class: "link" });
    const links: [string, Child] =
      item.kind === Kind.Call
        ? [
            "Launched",
            linked.length > 0 && [link(linked[0]), linked.length > 1 && ` and ${linked.length - 1} more`],
          ]
        : [
            "Launched by",
            linked.length > 0 && [link(linked[0]), `, ${formatTime(item.from - linked[0].item.from)} before`],
          ];
    const buttons = [
      button("Zoom to it", this.actions.zoom),
      name && button("Find all", () => store.set({ search: name })),
    ];
    void this.show(title, whereabouts(found), buttons, async () => {
      const pairs = [...itemFacts(found, await report.detail(item.detail), this.labels), links].filter(
        ([, value]) => value,
      );
      const third = Math.max(3, Math.ceil(pairs.length / 3));
      return [
        el(
          "div",
          { class: "columns" },
          [0, 1, 2].map((part) => facts(pairs.slice(part * third, (part + 1) * third))),
        ),
        name !== title && item.kind !== Kind.Idle && el("code", {}, name),
      ];
    });
  }

  private sums(totals: Totals): Child {
    if (!totals.whole)
      return el(
        "p",
        { class: "empty" },
        "This page does not hold every event of the span. Use cprof stats --range A:B.",
      );
    const tables = SUMMED.flatMap(([kind, name, title]) => {
      const rows: Row[] = [...(totals.byKind.get(kind) ?? [])]
        .map(([id, { count, time }]) => ({ name: this.context.report.names[id], count, total_ns: time }))
        .sort((a, b) => b.total_ns - a.total_ns);
      const view = tableView({ name, title, columns: SUM_COLUMNS, rows, height: rows.length, whyEmpty: "" });
      return rows.length ? [el("div", {}, el("h3", {}, title), view)] : [];
    });
    return tables.length
      ? el("div", { class: "sums" }, tables)
      : el("p", { class: "empty" }, "No kernel, copy, range, operator or CUDA call falls in this span.");
  }

  showSpan(span: Span): void {
    const { report, store } = this.context;
    const length = span.to - span.from;
    const ends = [span.from, span.to].map((time) => formatMoment(time, Math.max(1, length / 1000)));
    const turn = this.turn + 1;
    void this.show(
      `${formatTime(length)} selected`,
      ends.join(" to "),
      button("Zoom to it", this.actions.zoom),
      async () => {
        const totals = await sumSpan(report, span, store.state.filters, () => turn === this.turn);
        return totals && this.sums(totals);
      },
    );
  }

  private async metricValues(track: Track): Promise<[string, Child][]> {
    const { report, store } = this.context;
    const bit = report.filterBit("context-switch");
    const mean = async (filters: number): Promise<string> => {
      const { rows } = await report.table("gpu-metrics", filters);
      const row = rows.find((item) =>
        Object.entries(track.metric ?? {}).every(([field, cell]) => item[field] === cell),
      );
      const samples = row ? numberIn(row, "samples") : 0;
      return row && samples
        ? `${formatValue(numberIn(row, "mean"), track.unit)} over ${counted(samples, "sample")}`
        : "no samples";
    };
    const filter = report.run.filters.find(({ id }) => id === "context-switch");
    return [
      ["Mean, raw", await mean(store.state.filters & ~bit)],
      ["Mean, filtered", filter?.available ? await mean(store.state.filters | bit) : "no filter"],
      ["Context switch", filter?.reason],
    ];
  }

  showCounter(track: Track): void {
    void this.show(track.title, "Counter", null, async () =>
      el(
        "div",
        { class: "columns" },
        facts([
          ["Meaning", track.meaning && capitalised(track.meaning)],
          ["Unit", track.unit],
          ["Source", track.source],
          ["Top of the row", formatValue(track.peak ?? 0, track.unit)],
        ]),
        track.metric && facts(await this.metricValues(track)),
      ),
    );
  }
}
