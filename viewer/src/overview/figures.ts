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

function stepFigures(steps: Row[]): Child {
  const times = steps.map((step) => numberIn(step, "duration_ns")).sort((a, b) => a - b);
  const median = (times[(times.length - 1) >> 1] + times[times.length >> 1]) / 2;
  const share = (field: string): string => formatShare(total(steps, field) / total(steps, "duration_ns"));
  const each = (field: string): string => `${formatTime(total(steps, field) / steps.length)} a step`;
  return [
    figure("Median step", formatTime(median), `${counted(steps.length, "step")} after warm-up`),
    total(steps, "gpu_busy_ns") > 0 && figure("GPU busy in steps", share("gpu_busy_ns"), each("gpu_busy_ns")),
    total(steps, "data_wait_ns") > 0 &&
      figure("Waiting for data", share("data_wait_ns"), each("data_wait_ns")),
  ];
}

export function figures(
  { report }: Context,
  tables: Record<"steps" | "devices" | "threads", Table>,
): HTMLElement {
  const steps = tables.steps.rows.filter((step) => !step["warm_up"]);
  const used = tables.devices.rows.filter((device) => numberIn(device, "count"));
  const threads = tables.threads.rows;
  return el(
    "div",
    { class: "figures" },
    figure("Run", formatTime(report.run.duration), counted(report.run.events, "event")),
    steps.length > 0 && stepFigures(steps),
    used.length > 0 &&
      !steps.length &&
      figure(
        "GPU busy",
        formatShare(total(used, "busy_share") / used.length),
        `${formatTime(total(used, "busy_ns"))} on ${counted(used.length, "GPU")}`,
      ),
    threads.length > 0 &&
      figure("CPU time", formatTime(total(threads, "running_ns")), `on ${counted(threads.length, "thread")}`),
  );
}
