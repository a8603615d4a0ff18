// Fills in the heading, and ties the views together.

function showHeading() {
  const title = [data.target, data.host].filter(Boolean).join(" on ") || "spent";
  const { recorded, lost } = data.events;
  document.title = $("title").textContent = title;
  $("facts").textContent =
    `${formatDuration(data.duration_ns)} from ${formatMoment(data.window?.from_ns ?? 0, 6)}` +
    `${data.window ? ", a window of the run" : ""}. ${formatCount(recorded)} events, ` +
    `${formatCount(lost)} lost. Probes took ${formatPercent(data.overhead)} (not in Inclusive or Exclusive).`;
  const [first, ...others] = data.remarks;
  $("remarks").hidden = !first;
  $("remarks").classList.toggle("single", !others.length);
  $("remarks").firstChild.textContent = others.length ? `${first} (and ${others.length} more)` : first;
  $("remarks").lastChild.textContent = others.join("\n");
}

function chooseByName(name) {
  const row = table.rows.find((each) => plainName(each) === name);
  if (row) table.choose(row);
}

function drawAll() {
  for (const view of [table, histogram, flame, timeline]) view.draw();
}

const histogram = new LatencyHistogram();
const flame = new FlameGraph(chooseByName);
const timeline = new Timeline(chooseByName);
const table = new RegionTable((row) => {
  emphasis.chosen = row && plainName(row);
  histogram.show(row);
  $("slowest").disabled = !histogram.total;
  drawAll();
});

$("search").oninput = () => {
  emphasis.search = $("search").value.trim().toLowerCase();
  drawAll();
};
$("slowest").hidden = $("timeline-section").hidden;
$("slowest").onclick = () => timeline.showSlowest(table.chosen);
onresize = matchMedia("(prefers-color-scheme: dark)").onchange = drawAll;
showHeading();
table.load();
