// What the views share. Names are untrusted: they reach the page only as text nodes or on a canvas.
"use strict";

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const ROW_HEIGHT = 18;

// The plain name of the chosen region, and the search in lower case.
const emphasis = { chosen: null, search: "" };

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const plainName = (region) => region.plain ?? region.label;
const formatCount = (count) => count.toLocaleString("en-US");
const formatPercent = (share) => `${(100 * share).toFixed(1)}%`;
const formatCalls = (count) => `${formatCount(count)} call${count === 1 ? "" : "s"}`;

function formatDuration(ns) {
  for (const [unit, size] of [["s", 1e9], ["ms", 1e6], ["µs", 1e3]]) {
    const amount = ns / size;
    if (amount >= 0.9995) return `${amount >= 999.5 ? amount.toFixed(0) : amount.toPrecision(3)} ${unit}`;
  }
  return `${Math.round(ns)} ns`;
}

const anchors = [{ ...data.clock, time_ns: 0, unix_ns: data.clock.start_unix_ns }, ...data.clock.steps];
const anchorAt = (ns) => anchors.findLast((anchor) => anchor.time_ns <= ns) ?? anchors[0];

// The wall clock of the tracing machine, as a BigInt: a double cannot hold it.
function localNs(ns) {
  const anchor = anchorAt(ns);
  return BigInt(anchor.unix_ns) + BigInt(Math.round(ns - anchor.time_ns) + anchor.utc_offset_s * 1e9);
}

function wallClock(ns, digits) {
  const local = localNs(ns);
  const [date, time] = new Date(Number(local / 1000000n)).toISOString().split(/[T.]/);
  const fraction = String(local % 1000000000n).padStart(9, "0").slice(0, digits);
  const offset = anchorAt(ns).utc_offset_s;
  const zone = (offset < 0 ? "-" : "+") + new Date(Math.abs(offset) * 1000).toISOString().slice(11, 16);
  return { date, time: digits ? `${time}.${fraction}` : time, zone: offset ? zone : "Z" };
}

function formatMoment(ns, digits) {
  const { date, time, zone } = wallClock(ns, digits);
  return `${date}T${time}${zone}`;
}

const ranks = new Map(data.parts[0].rows.map((row, rank) => [plainName(data.regions[row.id]), rank]));

// Steps of the golden angle keep the hues of the heaviest regions far apart.
function colourOf(name) {
  const rank = ranks.get(name);
  if (rank === undefined) return "#c3c9d2";
  return `hsl(${(20 + rank * 137.508) % 360} 64% ${70 + (rank % 3) * 4}%)`;
}

const isFound = (name) => !emphasis.search || name.toLowerCase().includes(emphasis.search);
const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

// Clears a canvas at the screen's own resolution.
function startDrawing(canvas) {
  const width = canvas.clientWidth;
  const height = canvas.clientHeight;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return { pen, width, height };
}

// For a drawing of any height: the canvas is only the part in view, `top` pixels down.
function startScrolledDrawing(canvas, fullHeight) {
  const height = Math.min(fullHeight, Math.floor(innerHeight * 0.7));
  canvas.style.height = `${height}px`;
  canvas.nextElementSibling.style.height = `${fullHeight - height}px`;
  return { ...startDrawing(canvas), top: canvas.parentElement.scrollTop };
}

function drawText(pen, text, x, y, room) {
  let shown = text.slice(0, room / 3);
  const width = pen.measureText(shown).width;
  if (width > room || shown !== text) {
    shown = `${shown.slice(0, Math.max(0, shown.length * Math.min(1, room / width) - 2))}…`;
  }
  if (shown !== "…") pen.fillText(shown, x, y, room);
}

// One frame of the flame graph, or one stroke of the timeline. `texts` gives a label, and a detail
// that is shown whole or not at all.
function drawBox(pen, name, texts, x, y, width, strength) {
  pen.globalAlpha = isFound(name) ? strength : 0.15;
  pen.fillStyle = colourOf(name);
  pen.fillRect(x, y, width > 3 ? width - 1 : Math.max(width, 1), ROW_HEIGHT - 1);
  pen.globalAlpha = 1;
  pen.fillStyle = "#14171c";
  if (name === emphasis.chosen) pen.fillRect(x, y + ROW_HEIGHT - 3, Math.max(width - 1, 1), 2);
  if (width <= 24) return;
  const [label, detail] = texts();
  const both = `${label}  ${detail}`;
  const text = pen.measureText(both).width <= width - 7 ? both : label;
  drawText(pen, text, x + 3, y + ROW_HEIGHT / 2, width - 7);
}

// `describe` gives the lines for a point of the canvas, or nothing.
function addTips(canvas, describe) {
  const tip = $("tip");
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  canvas.addEventListener("pointermove", (event) => {
    const lines = describe(event.offsetX, event.offsetY);
    tip.hidden = !lines;
    if (!lines) return;
    tip.textContent = lines.filter(Boolean).join("\n");
    tip.style.left = "0";
    tip.style.left = `${clamp(event.clientX + 14, 0, innerWidth - tip.offsetWidth - 20)}px`;
    const below = event.clientY + 18 + tip.offsetHeight < innerHeight;
    tip.style.top = `${below ? event.clientY + 18 : event.clientY - tip.offsetHeight - 8}px`;
  });
}
