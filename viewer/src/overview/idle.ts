/** The GPUs' time, as busy and as each cause of idling. */
import { cssColour } from "../colours";
import { numberIn, type Table, textIn } from "../data/report";
import { button, type Child, el } from "../dom";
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
      label: [title, el("small", {}, textIn(row, "where"))],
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

export function idleCard(context: Context, idle: Table, devices: Table): Child {
  const { report, store } = context;
  const busy = devices.rows.reduce((sum, row) => sum + numberIn(row, "busy_ns"), 0);
  // Without a GPU, the list of what was collected says so; with one, its silence is news.
  if (!busy && !idle.rows.length)
    return devices.rows.length > 0 && card(context, TITLE, idle.name, nothing(idle.whyEmpty));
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
  const startup = report.filterBit("startup");
  const offersSteps = report.run.steps.length > 0 && !(store.state.filters & startup);
  return card(
    context,
    TITLE,
    idle.name,
    el("div", { class: "stack" }, segments),
    bars(parts),
    offersSteps &&
      button(
        "Leave out what came before the first step",
        () => store.set({ filters: store.state.filters | startup }),
        { class: "link" },
      ),
  );
}
