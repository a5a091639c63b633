/** The tables tab: every table that `cprof stats` has. */
import type { Table } from "../data/report";
import { button, el, fill } from "../dom";
import { type Context, type Pane, rebuiltPane } from "../shell/pane";
import { capitalised, formatCount, sentence } from "../text/units";
import { rowLink } from "./links";
import { type Order, tableView } from "./table";

const FIRST_CHOICES = ["kernels", "ops", "python", "cpu"];

export function tablesPane(context: Context): Pane {
  const { report, store } = context;
  const orders = new Map<string, Order>();
  let search = "";

  function choose(tables: Table[]): Table {
    const preferred = FIRST_CHOICES.flatMap((name) =>
      tables.filter((table) => table.name === name && table.height),
    );
    return tables.find(({ name }) => name === store.state.table) ?? preferred[0] ?? tables[0];
  }

  function command(table: Table): string {
    const settings = report.run.filters.flatMap(({ id, default: byDefault }, index) => {
      const on = (store.state.filters & (1 << index)) !== 0;
      return on === byDefault ? [] : [`--filter ${id}=${on ? "on" : "off"}`];
    });
    return ["cprof stats --report", table.name, ...settings].join(" ");
  }

  return rebuiltPane("tables", ["table"], async () => {
    const tables = await Promise.all(
      report.run.tables.map(({ name }) => report.table(name, store.state.filters)),
    );
    const table = choose(tables);
    const order = orders.get(table.name) ?? { field: "", descending: false };
    orders.set(table.name, order);
    const body = el("div", { class: "body" });
    const show = (): void =>
      fill(body, tableView(table, { search, order, follow: (row) => rowLink(context, row) }));
    const input = el("input", {
      type: "search",
      placeholder: "Search rows",
      "aria-label": "Search rows",
      value: search,
      oninput: () => {
        search = input.value;
        show();
      },
    });
    const open = (name: string): void => {
      search = "";
      store.set({ table: name });
    };
    show();
    return [
      el(
        "nav",
        { "aria-label": "Tables" },
        tables.map(({ name, title, height }) =>
          button([sentence(name), el("small", {}, formatCount(height))], () => open(name), {
            id: `table-${name}`,
            class: height ? "" : "unfilled",
            title,
            "aria-current": name === table.name && "true",
          }),
        ),
      ),
      el(
        "section",
        {},
        el(
          "div",
          { class: "toolbar" },
          el("h2", {}, capitalised(table.title)),
          input,
          el("code", { class: "hint" }, command(table)),
        ),
        body,
      ),
    ];
  });
}
