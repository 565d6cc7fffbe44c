// The feedback report.

import { runJob } from "../api.js";
import { breakable, el } from "../dom.js";
import { number, sentence } from "../format.js";
import { card, cardGrid, distinct } from "../parts/cards.js";
import { state } from "../parts/messages.js";
import { showResult } from "../parts/results.js";
import { listGallery } from "../parts/viewer.js";
import { link } from "../router.js";

/** @type {(column: string) => string} */
const heading = (column) => sentence(column.replaceAll("_", " "));

/**
 * @param {ReportRow} row
 * @returns {row is ImageRow}
 */
const isImage = (row) => Boolean(row.image_id);

/** @type {View} */
export async function report(context) {
  /** @type {ImageRow[]} */
  let items = [];
  const update = await showResult(context, {
    title: "Reading the log and replaying searches",
    topics: ["images", "searches", "marks"],
    load: (onProgress) => runJob("report", { onProgress, signal: context.signal }),
    render({ result: [first, ...sections] }) {
      const [totals] = first.rows;
      if (!totals.searches) return nothingYet();
      items = sections.flatMap(({ rows }) => distinct(rows.filter(isImage)));
      const verdict = sections.find((each) => each.verdict)?.verdict;
      /** @param {[string, number]} total */
      const figure = ([name, value]) =>
        el("div.panel", {}, el("b", {}, number(value)), el("span.faint", {}, heading(name)));
      return el(
        "div.stack.narrow",
        {},
        el("h1", {}, "Feedback report"),
        el("p.notice.verdict", {}, verdict),
        el("p.faint", {}, first.note),
        el("div.totals", {}, Object.entries(totals).map(figure)),
        el("div.sections", {}, sections.map(section)),
      );
    },
  });
  return { update, gallery: listGallery(() => items) };
}

function nothingYet() {
  return state(
    "why",
    "Nothing to report yet",
    "Search, and mark some hits. This page then shows what was chosen, and whether feedback helped.",
    el("a.button.primary", { href: link("search") }, "Search"),
  );
}

/** @type {(section: ReportSection) => HTMLElement} */
function section({ name, title, note, rows, bars }) {
  return el(
    "section.panel.stack",
    {},
    el("h2", {}, title),
    note && el("p.faint", {}, note),
    body(name, rows, bars),
  );
}

/** @type {(name: string, rows: ReportRow[], bars: ReportSection["bars"]) => Child} */
function body(name, rows, bars) {
  if (!rows.length) return el("p.faint", {}, "Nothing yet.");
  if (rows.every(isImage)) {
    return cardGrid(
      distinct(rows).map((row) =>
        card(row, { details: `Selected ${number(row.selected)} of ${number(row.retrieved)}` }),
      ),
    );
  }
  // Only the long table of ranks says no more than its plot.
  const folded =
    name === "by_rank" && el("details", {}, el("summary.faint", {}, "Table"), table(rows));
  return [bars.length > 0 && chart(bars), folded || table(rows)];
}

/** @type {(bars: ReportSection["bars"]) => HTMLElement} */
function chart(bars) {
  const longest = Math.max(...bars.map(([, value]) => value)) || 1;
  /** @param {[string, number]} bar */
  const bar = ([name, value]) => [
    el("dt", {}, name),
    el("dd", { "--share": value / longest }, number(value)),
  ];
  return el("dl.plot", {}, bars.map(bar));
}

/**
 * A table with a row for each method is turned, since it has more figures than a phone has room.
 * @type {(rows: ReportRow[]) => HTMLElement}
 */
function table(rows) {
  const columns = Object.keys(rows[0]).filter((column) => column !== "latest_search_id");
  /** @type {(column: string, row: ReportRow) => HTMLElement} */
  function cell(column, row) {
    const value = row[column];
    if (typeof value === "number") return el("td.number", {}, number(value));
    if (column !== "query") return el("td", {}, value);
    const href = link("search", { id: row.latest_search_id });
    return el("td", {}, el("a", { href }, breakable(value ?? "")));
  }
  /** @param {string} column */
  const head = (column) => el("th", {}, heading(column));
  const lines =
    columns[0] === "method"
      ? columns.map((column) => [head(column), rows.map((row) => cell(column, row))])
      : [columns.map(head), ...rows.map((row) => columns.map((column) => cell(column, row)))];
  return el(
    "div.scrolls",
    {},
    el(
      "table",
      {},
      lines.map((cells) => el("tr", {}, cells)),
    ),
  );
}
