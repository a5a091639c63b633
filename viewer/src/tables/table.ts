/** One table, sortable by any column. */
import type { Column } from "../data/format";
import { numberIn, type Row, type Table, textIn } from "../data/report";
import { button, type Child, el, fill } from "../dom";
import { emptyText, formatCount, sentence } from "../text/units";
import { cellText, compareCells, exactText, isNumeric } from "./cells";

const ROWS_AT_A_TIME = 200;
const LONGEST_UNWRAPPED = 44;

export interface Order {
  field: string;
  descending: boolean;
}

export interface TableOptions {
  search?: string;
  /** Changed in place, so that it outlasts this element. */
  order?: Order;
  /** What a row's link does, for the rows that have one. */
  follow?: (row: Row) => (() => void) | null;
}

function headingText({ field, heading }: Column): string {
  return sentence(heading || field.replace(/_ns$/, ""));
}

/** A terminal puts the name last, where it may be cut; here it leads. What a terminal leaves out comes last. */
function arranged(columns: Column[]): Column[] {
  const [main, rest] = [columns.filter(({ heading }) => heading), columns.filter(({ heading }) => !heading)];
  return main.at(-1)?.type === "name"
    ? [...main.slice(-1), ...main.slice(0, -1), ...rest]
    : [...main, ...rest];
}

/** The short names that stand for more than one whole name. */
function ambiguousNames({ rows }: Table): Set<string> {
  const seen = new Set<string>();
  const names = [...new Set(rows.map((row) => textIn(row, "name")))].map((name) => cellText(name, "name"));
  return new Set(names.filter((name) => seen.has(name) || !seen.add(name)));
}

function chosenRows(table: Table, search: string, order: Order): Row[] {
  const wanted = search.toLowerCase();
  const rows = table.rows.filter(
    (row) => !wanted || Object.values(row).some((cell) => exactText(cell).toLowerCase().includes(wanted)),
  );
  const sign = order.descending ? -1 : 1;
  return order.field ? rows.sort((a, b) => sign * compareCells(a[order.field], b[order.field])) : rows;
}

export function tableView(
  table: Table,
  { search = "", order = { field: "", descending: false }, follow }: TableOptions = {},
): HTMLElement {
  const element = el("div", { class: "table" });
  const barred =
    table.columns.find(({ field, type }) => type === "time" && !/^(start|end)_ns$/.test(field))?.field ?? "";
  const longest = table.rows.reduce((most, row) => Math.max(most, numberIn(row, barred)), 1);
  const columns = arranged(table.columns);
  const linked = follow && table.rows.some(follow);
  const unused = new Set(
    columns
      .filter(({ field }) => table.rows.length && table.rows.every((row) => row[field] === null))
      .map(({ field }) => field),
  );
  const ambiguous = ambiguousNames(table);
  let limit = ROWS_AT_A_TIME;

  const heading = (column: Column): Child =>
    el(
      "th",
      {
        class: isNumeric(column.type) ? "number" : column.type,
        hidden: unused.has(column.field),
        "aria-sort": order.field === column.field && (order.descending ? "descending" : "ascending"),
      },
      button(headingText(column), () => {
        order.descending = order.field === column.field ? !order.descending : isNumeric(column.type);
        order.field = column.field;
        show();
        element.querySelector<HTMLElement>("[aria-sort] button")?.focus();
      }),
    );

  const cell = (row: Row, { field, type }: Column): Child =>
    el(
      "td",
      {
        class: `${isNumeric(type) ? "number" : type}${field === barred ? " barred" : ""}${type !== "name" && exactText(row[field]).length > LONGEST_UNWRAPPED ? " prose" : ""}`,
        style: field === barred && `--share:${((100 * numberIn(row, field)) / longest).toFixed(1)}%`,
        title: exactText(row[field]),
        "data-field": field,
        hidden: unused.has(field),
      },
      cellText(row[field], type),
      field === "name" &&
        ambiguous.has(cellText(row[field], type)) &&
        el("small", {}, ` ${exactText(row[field]).replace(/^[^<(]*/, "")}`),
    );

  function line(row: Row): Child {
    const action = follow?.(row);
    const link = linked && el("td", { class: "go" }, action && button("Timeline", action, { class: "link" }));
    return el(
      "tr",
      {},
      columns.map((column) => cell(row, column)),
      link,
    );
  }

  function show(): void {
    const rows = chosenRows(table, search, order);
    const more = (): void => {
      limit *= 4;
      show();
    };
    fill(
      element,
      el(
        "table",
        { "data-table": table.name },
        el("thead", {}, el("tr", {}, columns.map(heading), linked && el("td"))),
        el("tbody", {}, rows.slice(0, limit).map(line)),
      ),
      !rows.length &&
        el("p", { class: "empty" }, table.rows.length ? "No row matches." : emptyText(table.whyEmpty)),
      rows.length > limit && button(`Show more of ${formatCount(rows.length)} rows`, more),
      table.height > table.rows.length &&
        el(
          "p",
          { class: "empty" },
          `The page holds the first ${formatCount(table.rows.length)} of ${formatCount(table.height)} rows. ` +
            `cprof stats --report ${table.name} --format csv prints them all.`,
        ),
    );
  }

  show();
  return element;
}
