// The feedback report.

import { runJob } from "../api.js";
import { el, fill } from "../dom.js";
import { fileName, number, sentence } from "../format.js";
import { card, cardGrid } from "../parts/cards.js";
import { progressBar, state } from "../parts/messages.js";
import { link } from "../router.js";

const heading = (column) => sentence(column.replaceAll("_", " "));

export async function report({ root, signal, mount }) {
  const [bar, showProgress] = progressBar("Reading the log and replaying searches");
  fill(root, el("div.state", {}, bar));
  mount();
  const [
    {
      rows: [totals],
    },
    ...sections
  ] = await runJob("report", showProgress, signal);
  if (!totals.searches) {
    const start = el("a.button.primary", { href: link("search") }, "Search");
    return void fill(
      root,
      state(
        "why",
        "Nothing to report yet",
        "Search and open some hits. This page then shows what was clicked, and whether feedback helped.",
        start,
      ),
    );
  }
  fill(
    root,
    el(
      "div.stack.narrow",
      {},
      el("h1", {}, "Feedback report"),
      el(
        "div.totals",
        {},
        Object.entries(totals).map(([name, value]) =>
          el("div.panel", {}, el("b", {}, number(value)), el("span.faint", {}, heading(name))),
        ),
      ),
      el("div.sections", {}, sections.map(section)),
    ),
  );
  return { items: () => sections.flatMap(({ rows }) => rows.filter((row) => row.image_id)) };
}

function section({ title, note, rows, plot }) {
  return el(
    "section.panel.stack",
    {},
    el("h2", {}, title),
    note && el("p.faint", {}, note),
    body(rows, plot),
  );
}

function body(rows, plot) {
  if (!rows.length) return el("p.faint", {}, "Nothing yet.");
  if (rows[0].image_id) {
    return cardGrid(
      rows.map((row) =>
        card(row, { details: `Selected ${number(row.selected)} of ${number(row.retrieved)}` }),
      ),
    );
  }
  return plot
    ? [chart(plot), el("details", {}, el("summary.faint", {}, "Table"), table(rows))]
    : table(rows);
}

/** The server draws the plots of `cbir report --html`, and escapes every word in them. */
function chart(markup) {
  const svg = new DOMParser().parseFromString(markup, "text/html").querySelector("svg");
  svg.classList.add("plot");
  return svg;
}

function table(rows) {
  const columns = Object.keys(rows[0]);
  const kind = (column) => (typeof rows[0][column] === "number" ? ".number" : "");
  function cell(column, value) {
    if (column.endsWith("search_id"))
      return el("a", { href: link("search", { id: value }) }, value);
    if (column === "query") return el("span", { title: value }, fileName(value));
    return typeof value === "number" ? number(value) : value;
  }
  return el(
    "div.scrolls",
    {},
    el(
      "table",
      {},
      el(
        "tr",
        {},
        columns.map((column) => el(`th${kind(column)}`, {}, heading(column))),
      ),
      rows.map((row) =>
        el(
          "tr",
          {},
          columns.map((column) => el(`td${kind(column)}`, {}, cell(column, row[column]))),
        ),
      ),
    ),
  );
}
