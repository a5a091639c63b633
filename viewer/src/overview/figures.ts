/** The few figures that sum a run up. */
import { numberIn, type Row, type Table } from "../data/report";
import { type Child, el } from "../dom";
import type { Context } from "../shell/pane";
import { counted, formatShare, formatTime } from "../text/units";

function total(rows: Row[], field: string): number {
  return rows.reduce((sum, row) => sum + numberIn(row, field), 0);
}

function figure(label: string, value: string, note: string): HTMLElement {
  return el(
    "div",
    { "data-figure": label },
    el("small", {}, label),
    el("b", {}, value),
    el("small", {}, note),
  );
}

function gpuFigure(label: string, devices: Table): Child {
  const used = devices.rows.filter((device) => numberIn(device, "count"));
  const note = `${formatTime(total(used, "busy_ns"))} on ${counted(used.length, "GPU")}`;
  return used.length > 0 && figure(label, formatShare(total(used, "busy_share") / used.length), note);
}

function medianFigure(steps: Row[], cut: boolean): Child {
  const times = steps.map((step) => numberIn(step, "duration_ns")).sort((a, b) => a - b);
  const median = (times[(times.length - 1) >> 1] + times[times.length >> 1]) / 2;
  return figure(
    "Median step",
    formatTime(median),
    `${cut ? "the first " : ""}${counted(steps.length, "step")} after warm-up`,
  );
}

export async function figures({ report, store }: Context, stepTable: Table): Promise<HTMLElement> {
  const { run } = report;
  const steps = stepTable.rows.filter((step) => !step["warm_up"]);
  const devices = await report.table(
    "devices",
    store.state.filters,
    steps.length ? run.steadyTables : run.tables,
  );
  const threads = (await report.table("threads", store.state.filters)).rows;
  const [waited, running] = [total(steps, "data_wait_ns"), total(threads, "running_ns")];
  return el(
    "div",
    { class: "figures" },
    figure("Run", formatTime(run.duration), counted(run.events, "event")),
    steps.length > 0 && medianFigure(steps, stepTable.height > stepTable.rows.length),
    gpuFigure(steps.length ? "GPU busy in steps" : "GPU busy", devices),
    waited > 0 &&
      figure(
        "Waiting for data",
        formatShare(waited / total(steps, "duration_ns")),
        `${formatTime(waited / steps.length)} a step`,
      ),
    running > 0 && figure("CPU time", formatTime(running), `on ${counted(threads.length, "thread")}`),
  );
}
