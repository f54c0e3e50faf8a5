"use strict";
// Text from the run goes into the page only through `textContent`.
const ROW_HEIGHT = 40;
const MOST_MARKS = 500;
const byId = (id) => document.getElementById(id);
const [heading, packedRows, texts] = JSON.parse(byId("data").textContent);
const [list, search, detail] = ["list", "search", "detail"].map(byId);

const rows = packedRows.map(([seq, depth, kind, fault, began, millis, headline, packed, carried, usage]) => {
  const details = [];
  for (let at = 0; at < packed.length; at += 3) {
    details.push({ title: texts[packed[at]], text: texts[packed[at + 1]], leads: packed[at + 2] });
  }
  return { seq, depth, kind: texts[kind], fault, began, millis, headline: texts[headline], details, carried, usage };
});
const requests = new Map(rows.filter((row) => row.carried).map((row) => [row.seq, row]));
const replies = rows.filter((row) => row.usage).sort((a, b) => a.seq - b.seq);
const timed = rows.filter((row) => row.kind === "request" || row.kind === "call").sort((a, b) => a.began - b.began);
const inDetails = new Set(packedRows.flatMap((row) => row[7].filter((_, at) => at % 3 === 1)));
let shown = rows;
let chosen = rows[0];

function element(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function searchPattern() {
  return new RegExp(search.value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
}

// Only the rows in view are in the document, so a long run scrolls like a short one.
function drawList() {
  const holder = byId("rows");
  holder.replaceChildren();
  holder.style.height = `${shown.length * ROW_HEIGHT}px`;
  const first = Math.max(0, Math.floor(list.scrollTop / ROW_HEIGHT) - 10);
  shown.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 20).forEach((row, index) => {
    const node = element(holder, "div", "", "row");
    Object.assign(node, { id: `row-${row.seq}-${first + index}`, role: "option", ariaSelected: row === chosen });
    node.onclick = () => choose(row);
    node.style.top = `${(first + index) * ROW_HEIGHT}px`;
    element(node, "span", row.seq, "seq").style.marginRight = `${row.depth * 16}px`;
    element(node, "div", row.headline, row.fault ? "fault" : row.kind);
    const lead = row.details.find((it) => it.leads) ?? row.details.at(-1);
    element(node, "div", lead?.text.slice(0, 300), "excerpt");
    if (row === chosen) list.setAttribute("aria-activedescendant", node.id);
  });
}

function addText(parent, title, text) {
  const block = element(parent, "pre");
  if (title === "Diff") {
    for (const line of text.split(/(?<=\n)/)) element(block, "span", line, { "+": "added", "-": "removed" }[line[0]]);
    return;
  }
  let from = 0;
  for (const found of search.value ? text.matchAll(searchPattern()) : []) {
    if (block.childElementCount === MOST_MARKS) break;
    block.append(text.slice(from, found.index));
    element(block, "mark", found[0]);
    from = found.index + found[0].length;
  }
  block.append(text.slice(from));
}

// A section whose content is made when it is first opened.
function addFolded(parent, title, fill) {
  const section = element(parent, "details");
  element(section, "summary", title);
  section.addEventListener("toggle", () => fill(section), { once: true });
  return section;
}

// A request is stored as a change to the one before it. This gives the names and texts of its items.
function itemsOf(request) {
  const chain = [];
  for (let link = request; link; link = requests.get(link.carried[0])) chain.push(link);
  const items = [];
  for (const { carried: [, kept, added] } of chain.reverse()) {
    items.length = kept;
    for (let at = 0; at < added.length; at += 2) items.push([texts[added[at]], texts[added[at + 1]]]);
  }
  return items;
}

function addRequest(row) {
  const [before, kept] = row.carried;
  const items = itemsOf(row);
  const addItems = (parent, some) => some.map(([name, text]) =>
    addFolded(parent, `${name} · ${text.length.toLocaleString()} characters`, (section) => addText(section, "", text)));
  const lost = requests.has(before) ? itemsOf(requests.get(before)).length - kept : 0;
  element(detail, "h3", before ? `What it added to the request at event ${before}` : "What the request carried");
  if (lost) element(detail, "p", `The last ${lost} items of that one are replaced.`);
  if (items.length === kept) element(detail, "p", "Nothing.");
  const added = addItems(detail, items.slice(kept));
  if (before && added.length < 6) added.forEach((section) => { section.open = true; });
  if (before) addFolded(detail, `The whole request · ${items.length} items`, (section) => addItems(section, items));
}

function choose(row) {
  chosen = row;
  detail.replaceChildren();
  detail.scrollTop = 0;
  if (row) {
    element(detail, "h2", row.headline, row.fault ? "fault" : "");
    for (const { title, text } of row.details) {
      element(detail, "h3", title);
      addText(detail, title, text);
    }
    if (row.carried) addRequest(row);
    const top = shown.indexOf(row) * ROW_HEIGHT;
    byId("rows").style.height = `${shown.length * ROW_HEIGHT}px`;
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  }
  drawList();
  drawCharts();
}

// Of what a request added, only that counts which no other row has, such as the system prompt.
function searchable(row) {
  const added = (row.carried?.[2] ?? []).filter((text, at) => at % 2 && !inDetails.has(text));
  return [row.headline, ...row.details.map((it) => it.text), ...added.map((text) => texts[text])];
}

function filter() {
  const pattern = searchPattern();
  const has = (text) => text.search(pattern) >= 0;
  const onlyFaults = byId("errors").ariaPressed === "true";
  shown = rows.filter((row) => (row.fault || !onlyFaults) && searchable(row).some(has));
  byId("count").textContent = `${shown.length} of ${rows.length} rows`;
  choose(shown.includes(chosen) ? chosen : shown[0]);
}

function colour(name) {
  const probe = element(document.body, "i");
  probe.style.color = `var(--${name})`;
  const value = getComputedStyle(probe).color;
  probe.remove();
  return value;
}

// Each bar has its row, its colour, and its box in fractions of the chart. A click chooses the nearest.
function drawChart(id, caption, bars) {
  const canvas = byId(id);
  byId(`${id}-caption`).textContent = caption;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => size * devicePixelRatio);
  Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  const colours = Object.fromEntries(["request", "call", "fault", "ink", "dim"].map((name) => [name, colour(name)]));
  for (const bar of [...bars, ...bars.filter((it) => it.row === chosen).map((it) => ({ ...it, tone: "ink" }))]) {
    pen.fillStyle = colours[bar.tone];
    pen.fillRect(bar.x * width, bar.y * height, Math.max(1, bar.width * width - 1), bar.height * height);
  }
  canvas.onclick = (click) => {
    const x = click.offsetX / canvas.clientWidth;
    const distance = (bar) => Math.max(bar.x - x, x - bar.x - bar.width, 0);
    const nearest = bars.reduce((best, bar) => (distance(bar) < distance(best) ? bar : best), bars[0]);
    if (!nearest) return;
    if (!shown.includes(nearest.row)) clearFilters();
    choose(nearest.row);
  };
}

function drawCharts() {
  // The time between turns is left out, or it would dwarf them.
  let [busy, end] = [0, 0];
  const spans = timed.map((row) => {
    const start = busy + Math.min(row.began - end, 0);
    busy = Math.max(busy, start + row.millis);
    end = Math.max(end, row.began + row.millis);
    return { row, start };
  });
  drawChart("timeline", `Timeline: ${(busy / 1000).toFixed(1)} s of requests (above) and calls (below)`, spans.map(({ row, start }) => ({
    row, tone: row.fault ? "fault" : row.kind, x: start / (busy || 1), width: row.millis / (busy || 1), y: row.kind === "call" ? 0.55 : 0.1, height: 0.35,
  })));
  const most = (part) => replies.reduce((high, row) => Math.max(high, row.usage[part] ?? 0), 0);
  const columns = (part, top, tone) => replies.map((row, index) => {
    const height = (row.usage[part] ?? 0) / (top || 1);
    return { row, tone, x: index / replies.length, width: 1 / replies.length, y: 1 - height, height };
  });
  drawChart("context", `Context by step: up to ${most(0).toLocaleString()} tokens (grey is cached)`,
    [...columns(0, most(0), "request"), ...columns(1, most(0), "dim")]);
  drawChart("price", most(2) ? `Cost by step: up to $${most(2).toFixed(4)}` : "Cost by step: no price is known", columns(2, most(2), "call"));
}

function clearFilters() {
  search.value = "";
  byId("errors").ariaPressed = false;
  filter();
}

byId("errors").onclick = () => {
  byId("errors").ariaPressed = byId("errors").ariaPressed !== "true";
  filter();
};
byId("cost").onclick = () => {
  detail.replaceChildren();
  element(detail, "h2", "Where the money went");
  addText(detail, "", texts[heading[2]]);
};
byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  drawCharts();
};

document.onkeydown = (press) => {
  if (press.ctrlKey || press.metaKey || press.altKey) return;
  const page = Math.floor(list.clientHeight / ROW_HEIGHT);
  const move = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[press.key];
  const button = { e: "errors", c: "cost", t: "theme" }[press.key];
  if (press.key === "Escape") {
    if (!detail.contains(press.target)) clearFilters();
    list.focus();
  } else if (press.target === search) {
    if (press.key !== "Enter" && press.key !== "ArrowDown") return;
    list.focus();
  } else if (press.key === "/") {
    search.focus();
  } else if (button) {
    byId(button).click();
  } else if (press.key === "Enter" && press.target === list) {
    detail.focus();
  } else if (move && !(detail.contains(press.target) && press.key.length > 1)) {
    choose(shown[Math.max(0, Math.min(shown.length - 1, shown.indexOf(chosen) + move))]);
  } else {
    return;
  }
  press.preventDefault();
};

search.oninput = filter;
list.onscroll = drawList;
window.onresize = () => { drawList(); drawCharts(); };
matchMedia("(prefers-color-scheme: dark)").onchange = drawCharts;
document.title = byId("title").textContent = texts[heading[0]] || document.title;
byId("totals").textContent = texts[heading[1]];
filter();
list.focus();
