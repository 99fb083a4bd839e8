// Draws the blocks of report/mod.rs. Strings become text nodes, never markup.
"use strict";

const COLOURS = ["#3b7dd8", "#e8823a", "#3aa675", "#c9508f", "#8a6bd1", "#c9a800", "#2fa8bf", "#8d7260"];
const ROWS_AT_ONCE = 200;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  children.flat().forEach(child => child != null && node.append(child));
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const colour = index => COLOURS[index % COLOURS.length];
const greatest = values => values.reduce((a, b) => Math.max(a, b), 0);

function drawCell(cell, isNumber, span) {
  const shape = isNumber && span === 1 ? "number" : cell.t[0] === " " ? "indented" : cell.t.length > 26 ? "long" : "short";
  const part = (percent, index) => html("span", { style: `width:${percent}%;background:${colour(index)}` });
  const bar = cell.b && html("span", { class: "bar" }, cell.b.map(part));
  return html("td", { class: `${shape} ${cell.c ?? ""}`, colspan: span > 1 ? span : null }, cell.t, bar);
}

function drawRow(row, columns, isOpen) {
  const span = index => (index + 1 === row.cells.length ? columns.length - index : 1);
  const line = html("tr", {}, row.cells.map((cell, index) => drawCell(cell, columns[index][0] === ">", span(index))));
  if (!row.details) return [line];
  const details = html("tr", { class: "details", hidden: "" });
  const toggle = () => {
    if (!details.firstChild) details.append(html("td", { colspan: columns.length }, row.details.map(drawBlock)));
    details.hidden = !details.hidden;
    line.ariaExpanded = !details.hidden;
  };
  const onkeydown = event => event.key === "Enter" && toggle();
  fill(line, { class: "folds", tabindex: 0, "aria-expanded": false, onclick: toggle, onkeydown }, []);
  if (isOpen) toggle();
  return [line, details];
}

const textOf = value => (typeof value === "object" ? Object.values(value ?? {}).map(textOf).join(" ") : value);

function drawTable({ columns, rows, switch: toggle }) {
  let order = rows;
  let matching = [];
  let shown = 0;
  const body = html("tbody");
  const search = html("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", oninput: refresh });
  const optional = html("input", { type: "checkbox", checked: !toggle || toggle[1] ? "" : null, onchange: refresh });
  const status = html("span", { class: "quiet" });
  const more = html("button", { class: "more", onclick: showMore }, "Show more");

  function showMore() {
    const next = matching.slice(shown, shown + ROWS_AT_ONCE);
    body.append(...next.flatMap((row, index) => drawRow(row, columns, shown + index === 0)));
    shown += next.length;
    more.hidden = shown === matching.length;
    status.textContent = `${more.hidden ? "" : `${shown} of `}${matching.length} rows`;
  }
  function refresh() {
    const wanted = search.value.toLowerCase();
    const matches = row => !wanted || (row.text ??= textOf(row).toLowerCase()).includes(wanted);
    matching = order.filter(row => (optional.checked || !row.optional) && matches(row));
    shown = 0;
    body.replaceChildren();
    showMore();
  }
  function sortBy(column) {
    const previous = headers[column].ariaSort;
    const descends = previous ? previous === "ascending" : rows.some(row => row.cells[column]?.n != null);
    headers.forEach(header => (header.ariaSort = null));
    headers[column].ariaSort = descends ? "descending" : "ascending";
    const collator = new Intl.Collator(undefined, { numeric: true });
    const compare = (a, b) => (a?.n ?? -1) - (b?.n ?? -1) || collator.compare(a?.t ?? "", b?.t ?? "");
    order = [...rows].sort((a, b) => compare(a.cells[column], b.cells[column]) * (descends ? -1 : 1));
    refresh();
  }

  const headers = columns.map((title, column) => {
    const button = html("button", { onclick: () => sortBy(column) }, title.replace(/^>/, ""));
    const hasBars = rows[0]?.cells[column]?.b;
    return html("th", { class: hasBars ? "number barred" : title[0] === ">" ? "number" : null }, button);
  });
  refresh();
  const controls = [search, toggle && html("label", {}, optional, " ", toggle[0]), status];
  return html("div", { class: "table" },
    toggle || rows.length > 30 ? html("div", { class: "controls" }, controls) : null,
    html("table", {}, html("thead", {}, html("tr", {}, headers)), body), more);
}

/** An axis from zero to a round number, laid out between two coordinates. */
function axis(largest, from, to) {
  const rough = (largest || 1) / 8;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find(factor => unit * factor >= rough);
  const count = Math.max(1, Math.ceil(largest / step - 1e-9));
  const ticks = Array.from({ length: count + 1 }, (_, index) => +(index * step).toPrecision(6));
  return { ticks, at: value => +(from + ((to - from) * value) / (count * step)).toFixed(1) };
}
const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text.toLocaleString("en"));
const gridLine = (x1, y1, x2, y2) => svg("line", { class: "grid", x1, y1, x2, y2 });

function drawChart(chart) {
  const [left, right, top, bottom] = [56, 616, 28, 260];
  const points = chart.series.flatMap(([, points]) => points);
  const x = axis(greatest(points.map(point => point[0])), left, right);
  const y = axis(greatest(points.map(point => point[1])), bottom, top);
  const isDashed = name => name.startsWith("HotSpot");
  const curve = ([name, points], index) => {
    const move = ([a, b], nth) => (nth && chart.steps ? `H${x.at(a)}V${y.at(b)}` : `${nth ? "L" : "M"}${x.at(a)} ${y.at(b)}`);
    const dot = ([a, b]) =>
      svg("circle", { cx: x.at(a), cy: y.at(b), r: 3.5, fill: colour(index) }, svg("title", {}, `${name}: ${b.toFixed(2)}`));
    const stroke = { stroke: colour(index), "stroke-width": 2, "stroke-dasharray": isDashed(name) ? "6 3" : null };
    return [svg("path", { d: points.map(move).join(""), fill: "none", ...stroke }, svg("title", {}, name)),
      ...(chart.steps ? [] : points.map(dot))];
  };
  const key = ([name], index) => html("span", {},
    html("i", { style: `color:${colour(index)};border-top-style:${isDashed(name) ? "dotted" : "solid"}` }), name);
  return html("figure", {}, html("figcaption", {}, chart.title),
    svg("svg", { viewBox: "0 0 640 300", role: "img", "aria-label": chart.title },
      y.ticks.flatMap(tick => [gridLine(left, y.at(tick), right, y.at(tick)), label(left - 8, y.at(tick) + 4, "end", tick)]),
      x.ticks.map(tick => label(x.at(tick), bottom + 16, "middle", tick)),
      label(0, 14, "start", chart.y), label(right, bottom + 34, "end", chart.x),
      chart.series.flatMap(curve)),
    html("div", { class: "legend" }, chart.series.map(key)));
}

function drawTimeline(lanes) {
  const [left, right, laneHeight] = [190, 1310, 24];
  const bottom = lanes.length * laneHeight;
  const x = axis(greatest(lanes.flatMap(lane => lane.marks.map(mark => mark[0]))), left, right);
  const drawLane = (lane, index) => {
    // Marks that would cover each other become one.
    const columns = Map.groupBy(lane.marks, ([ms]) => 3 * Math.round(x.at(ms) / 3));
    const mark = ([at, marks]) => {
      const lines = marks.slice(0, 8).map(([ms, text]) => `${ms.toFixed(1)} ms  ${text}`);
      if (marks.length > 8) lines.push(`and ${marks.length - 8} more`);
      const box = { x: at - 1.5, y: index * laneHeight + 4, width: 3, height: laneHeight - 8 };
      const opacity = Math.min(1, 0.55 + marks.length / 12);
      return svg("rect", { ...box, fill: "currentColor", opacity }, svg("title", {}, lines.join("\n")));
    };
    const name = `${lane.name} (${lane.marks.length.toLocaleString("en")})`;
    return svg("g", { class: lane.tone }, label(left - 12, index * laneHeight + 16, "end", name), [...columns].map(mark));
  };
  const tick = ms => [gridLine(x.at(ms), 0, x.at(ms), bottom), label(x.at(ms), bottom + 16, "middle", `${ms} ms`)];
  return html("figure", { class: "timeline" },
    svg("svg", { viewBox: `0 0 1344 ${bottom + 22}`, role: "img", "aria-label": "Timeline" },
      x.ticks.flatMap(tick), lanes.map(drawLane)));
}

const FLAME_COLOURS = {
  "optimised": "#63c174", "optimised, inlined": "#8fd8cf", "quick": "#c3d465", "quick, inlined": "#dde6a3",
  "interpreted": "#f2a65a", "native": "#e98a8a", "VM": "#e3c24f", "collector": "#b9a2e8", "compiler": "#8db7ee", "all": "#c5cad3",
};

/** Callers are above their callees. Only the boxes that are wide enough to see are drawn. */
function drawFlame({ names, boxes }) {
  const nodes = boxes.map(([parent, name, kinds]) =>
    ({ parent, name: names[name], kinds, ms: Object.values(kinds).reduce((a, b) => a + b), children: [] }));
  nodes.forEach((node, index) => (node.parent = index ? nodes[node.parent] : null)?.children.push(node));
  const [root, rowHeight] = [nodes[0], 18];
  let focus = root;
  const area = html("div", { class: "flame" });
  const search = html("input", { type: "search", placeholder: "Highlight", "aria-label": "Highlight", oninput: draw });
  const status = html("span", { class: "quiet" });
  const share = ms => `${((100 * ms) / (root.ms || 1)).toFixed(1)}%`;

  function draw() {
    const wanted = search.value.toLowerCase();
    const matches = node => wanted && node.name.toLowerCase().includes(wanted);
    const drawn = [];
    const add = (node, depth, left, width) => {
      // A method has a stripe for each way in which it ran.
      const kinds = Object.entries(node.kinds).sort((a, b) => b[1] - a[1]);
      let end = 0;
      const stripes = kinds.map(([kind, ms]) => `${FLAME_COLOURS[kind]} ${end}% ${(end += (100 * ms) / (node.ms || 1))}%`);
      const style = `top:${depth * rowHeight}px;left:${left}%;width:${width}%;background:linear-gradient(90deg,${stripes})`;
      const title = [node.name, ...kinds.map(([kind, ms]) => `${kind}: ${ms.toFixed(1)} ms, ${share(ms)}`)].join("\n");
      const zoom = () => ((focus = node), draw());
      const short = width > 1.5 ? node.name.split(".").slice(-2).join(".") : "";
      drawn.push([depth, html("div", { style, title, class: matches(node) ? "match" : null, onclick: zoom }, short)]);
    };
    const callers = [];
    for (let node = focus.parent; node; node = node.parent) callers.unshift(node);
    callers.forEach((node, depth) => add(node, depth, 0, 100));
    for (const open = [[focus, callers.length, 0]]; open.length; ) {
      let [node, depth, left] = open.pop();
      const width = each => (100 * each.ms) / (focus.ms || 1);
      add(node, depth, left, node === focus ? 100 : width(node));
      for (const child of node.children.sort((a, b) => b.ms - a.ms).filter(each => width(each) >= 0.15)) {
        open.push([child, depth + 1, left]);
        left += width(child);
      }
    }
    area.replaceChildren();
    drawn.forEach(([, box]) => area.append(box));
    area.style.height = `${(greatest(drawn.map(([depth]) => depth)) + 1) * rowHeight}px`;
    nodes.forEach(node => (node.isWithinMatch = node.parent && (node.parent.isWithinMatch || matches(node.parent))));
    const matched = nodes.filter(node => matches(node) && !node.isWithinMatch).reduce((sum, node) => sum + node.ms, 0);
    status.textContent = wanted ? `${share(matched)} matches` : "Click a box to zoom in, and one above it to zoom out.";
  }
  draw();
  const kinds = Object.keys(FLAME_COLOURS).filter(kind => kind !== "all" && nodes.some(node => kind in node.kinds));
  const key = kind => html("span", {}, html("i", { style: `color:${FLAME_COLOURS[kind]};border-top-width:9px` }), kind);
  return html("div", {}, html("div", { class: "controls" }, search, html("div", { class: "legend" }, kinds.map(key)), status),
    html("div", { class: "flames" }, area));
}

const BLOCKS = {
  flame: drawFlame,
  heading: text => html("h2", {}, text),
  text: text => html("p", {}, text),
  table: drawTable,
  facts: facts => html("dl", {}, facts.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)])),
  source: ([lines, marked]) => html("pre", {}, lines.map(([number, text]) =>
    html("div", { class: number === marked ? "marked" : null },
      html("span", { class: "quiet" }, `${number}`.padStart(5), "  "), text))),
  charts: charts => html("div", { class: "charts" }, charts.map(drawChart)),
  timeline: drawTimeline,
};

function drawBlock(block) {
  const [[kind, content]] = Object.entries(block);
  return BLOCKS[kind](content);
}

const report = JSON.parse(document.getElementById("report").textContent);
document.title = report.title;
fill(document.querySelector("main"), {}, [html("h1", {}, report.title), report.blocks.map(drawBlock)]);
