/** The GPUs' time, as busy and as each cause of idling. */
import { cssColour } from "../colours";
import type { TableKind } from "../data/format";
import { numberIn, type Table, textIn } from "../data/report";
import { button, type Child, el, fill } from "../dom";
import type { Context } from "../shell/pane";
import { rowLink } from "../tables/links";
import { causeOf } from "../text/causes";
import { formatShare, formatTime } from "../text/units";
import { type Bar, bars, card, nothing } from "./card";

const TITLE = "Where the GPU’s time went";

/** The table has a row for each cause and place, the longest first; a cause's first row speaks for it. */
function causes(context: Context, idle: Table): Bar[] {
  const byCause = new Map<string, Bar>();
  for (const row of idle.rows) {
    const { title, colour } = causeOf(textIn(row, "cause"));
    const bar = byCause.get(title) ?? {
      label: [title, " ", el("small", {}, textIn(row, "where"))],
      hint: title,
      time: 0,
      colour: cssColour(colour),
      follow: rowLink(context, row),
    };
    bar.time += numberIn(row, "total_ns");
    byCause.set(title, bar);
  }
  return [...byCause.values()].sort((a, b) => b.time - a.time);
}

async function breakdown(context: Context, among: TableKind[]): Promise<Child> {
  const { report, store } = context;
  const [idle, devices] = await Promise.all(
    ["gpu-idle", "devices"].map((name) => report.table(name, store.state.filters, among)),
  );
  const busy = devices.rows.reduce((sum, row) => sum + numberIn(row, "busy_ns"), 0);
  // Without a GPU, the list of what was collected says so; with one, its silence is news.
  if (!busy && !idle.rows.length) return devices.rows.length > 0 && nothing(idle.whyEmpty);
  const follow = (): void => store.set({ tab: "timeline" });
  const parts = [
    { label: "Busy", hint: "Busy", time: busy, colour: "var(--gpu)", follow },
    ...causes(context, idle),
  ];
  const whole = parts.reduce((sum, { time }) => sum + time, 0);
  const segments = parts.map(({ hint, time, colour }) =>
    el("i", {
      style: `flex:${time / whole};background:${colour}`,
      title: `${hint}: ${formatTime(time)}, ${formatShare(time / whole)}`,
    }),
  );
  return [el("div", { class: "stack" }, segments), bars(parts)];
}

/** Start-up usually dwarfs a short run's steps, so where there are steps it opens on them. */
export async function idleCard(context: Context): Promise<Child> {
  const { tables, steadyTables } = context.report.run;
  const [whole, steady] = await Promise.all([tables, steadyTables].map((among) => breakdown(context, among)));
  if (!Array.isArray(steady)) return whole && card(context, TITLE, "gpu-idle", whole);
  const body = el("div");
  const caption = el("small");
  let inSteps = false;
  function swap(): void {
    inSteps = !inSteps;
    fill(body, inSteps ? steady : whole);
    caption.textContent = inSteps ? "In the steps after warm-up. " : "In the whole run. ";
    link.textContent = inSteps ? "Show the whole run" : "Show only the steps";
  }
  const link = button("", swap, { class: "link" });
  swap();
  return card(context, TITLE, "gpu-idle", body, el("p", {}, caption, link));
}
